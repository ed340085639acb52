"""English for ranking by words: what carries no meaning, and what means much the same.

It knows no server and no tool. A word may be in several groups.
"""

import re

FILLER = frozenset(
    "a about again also am an and any anyone anything are as at be been but by can could d did do does "
    "doesn don else for from had has have haven here how i if in instead into is isn it its just let like "
    "ll m me might mine much must my need not now of on or our over please re s should so some someone "
    "something still t than that the their them then there these they thing things this those to too up "
    "us ve want was we were what whatever when where whether which who why will with would yet you "
    "your".split()
)

# A question word says what kind of tool is wanted, though it matches no description.
QUESTIONS = {
    "what": "get list show read retrieve",
    "which": "list",
    "who": "user list",
    "where": "search",
    "when": "time date",
}

# Each line begins with the word that descriptions use most.
GROUPS = """
create make new add start open begin generate setup
get read retrieve fetch show view see look display print load open tell
list show enumerate browse ls
search find locate look lookup query grep discover
update change edit modify set alter patch fix adjust amend correct
replace substitute swap overwrite
delete remove erase drop destroy discard trash rid wipe clear purge forget archive
write save store record persist dump remember
append add insert attach
move relocate rename transfer put mv
copy duplicate clone fork cp
send post publish submit push upload share
download export fetch
run execute launch start invoke trigger
stop cancel abort kill terminate halt end close
undo revert reset restore rollback
switch toggle change swap
compare diff difference differ versus
merge combine join integrate
check verify validate test inspect
approve accept review
convert transform translate
calculate compute sum total add plus
sort order rank
filter where matching
wait sleep pause delay
click press tap
type enter fill input
navigate go visit browse open
schedule book plan arrange
notify alert remind warn
login signin authenticate auth
directory folder dir
file document
page doc document note wiki article
block paragraph section item element
content text body contents say
image picture photo screenshot png jpg jpeg gif media
audio sound music recording mp3 wav media
video movie clip mp4 media
markdown md
size big bigger biggest large larger largest small smallest space bytes
info information details metadata properties
status state health
history log past recent previous latest
multiple several many batch bulk
recursive nested tree hierarchy structure overview layout outline
permission allowed permitted access rights
user person people member account profile teammate colleague developer
self me myself current own
team group organization org workspace
comment reply remark note feedback discussion
message chat dm
email mail inbox
channel room conversation thread
issue ticket bug task problem report
error failure exception crash
label tag category
repository repo project codebase
code source function
commit revision changeset
database db table spreadsheet dataset
row record entry item
column field property attribute
event meeting appointment calendar
time date clock
url link address website site web
location place address city
weather forecast temperature rain
price cost payment charge invoice bill
configuration config settings preferences options
environment env variable
documentation docs manual guide help
relation relationship link connection
""".strip().splitlines()

_ABBREVIATIONS = {
    "pr": "pull request",
    "prs": "pull request",
    "mr": "merge request",
    "ci": "status checks",
    "k8s": "kubernetes",
    "vm": "virtual machine",
    "js": "javascript",
    "mkdir": "create directory",
}

# A request names a value where a description names its kind.
_KINDS = {
    r"https?://\S+": "url",
    r"[\w.+-]+@[\w-]+\.[\w.]+": "email address",
    r"[\w.-]+\.(?:com|org|net|io|dev)\b": "website",
    r"[\w*/~.-]*\.[A-Za-z][A-Za-z0-9]{1,4}\b": "file",
    r"[~.]*/[\w/.-]+": "directory path",
}
_VALUE = re.compile(r"(?<![\w*/~.+-])(?:" + "|".join(f"({pattern})" for pattern in _KINDS) + ")")


def spelled_out(request: str) -> str:
    """With `notes.txt` said to be a file, and `PR` to be a pull request."""
    kinds = list(_KINDS.values())
    request = _VALUE.sub(lambda value: f"{kinds[(value.lastindex or 0) - 1]} {value[0]}", request)
    return re.sub(r"\w+", lambda word: _ABBREVIATIONS.get(word[0].lower(), word[0]), request)
