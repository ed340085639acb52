from coco_tui.api.events import AsyncEventStream as AsyncEventStream
from coco_tui.api.events import EventStream as EventStream
from coco_tui.api.options import ConnectOptions as ConnectOptions
from coco_tui.api.public import aconnect as aconnect
from coco_tui.api.public import adiff as adiff
from coco_tui.api.public import alint as alint
from coco_tui.api.public import connect as connect
from coco_tui.api.public import diff as diff
from coco_tui.api.public import lint as lint
from coco_tui.api.server import App as App
from coco_tui.api.server import AsyncServer as AsyncServer
from coco_tui.api.server import Result as Result
from coco_tui.api.server import Server as Server
from coco_tui.errors import CocoError as CocoError

__version__: str
