"""The one table of actions. Keys, the palette, the footer and the help all read it."""

from coco_tui.protocol import primitives
from coco_tui.protocol.primitives import Tab
from coco_tui.tui.toolkit.keys import Action

SERVER_TABS = primitives.server_tabs()


def tab_action(tab: Tab) -> str:
    """Return the id of the action that opens a tab."""
    return f"view_{tab.number}"


GROUPS = {
    "Dialogs": (
        Action("choose", "enter", "Choose", "Choose"),
        Action("submit", "ctrl+s f8", "Accept", "Accept"),
        Action("always_submit", "ctrl+g", "Give these roots until Coco quits", "Always"),
        Action("decline", "ctrl+x", "Decline", "Decline"),
        Action("abort", "ctrl+c", "Cancel", "Cancel"),
        Action("use_device_code", "ctrl+g", "Sign in with a short code instead", "Use a code"),
        Action("copy_link", "ctrl+y", "Copy the link", "Copy link"),
        Action("open_link", "ctrl+o", "Open the link in this machine's browser", "Open"),
        Action("print_link", "ctrl+t", "Show the link alone, to select it with the mouse", "Plain"),
        Action("close", "escape", "Close", "Close"),
    ),
    "Requests": (
        Action("run", "ctrl+r f5 ctrl+enter", "Run", "Run", "Select something to run"),
        Action("rerun", ". f6", "Run the last call again, and show what changed"),
        Action("cancel", "ctrl+c", "Cancel what is running", "Cancel"),
        Action("send_anyway", "ctrl+g", "Run without checking the schema", "Send anyway", "Select a tool"),
        Action("save", "ctrl+s", "Save the settings", "Save"),
        Action("discard", "ctrl+x", "Discard the changes to the settings", "Discard"),
        Action(
            "toggle_raw", "ctrl+t", "Switch between the form and raw JSON", "Raw", "Select a tool or prompt"
        ),
        Action(
            "schema", "ctrl+d i", "Show the definition and its schemas", "Schema", "Select a tool or prompt"
        ),
        Action("focus_response", "ctrl+o", "Focus the response", "Response"),
        Action(
            "next_page",
            "] f3",
            "Fetch the next page of the result",
            "Next page",
            "Run a tool that returns a cursor",
        ),
        Action("run_as_task", "", "Run as a task", needs="Select a tool"),
        Action("run_with_timeout", "", "Run with another timeout…", needs="Select something to run"),
        Action("clear_arguments", "", "Clear the arguments", needs="Select a tool or prompt"),
        Action("subscribe", "u", "Subscribe to the resource, or stop", "Subscribe", "Select a resource"),
        Action(
            "open_source", "f4", "Open the traceback's file and line in $EDITOR", "Source", "Show a traceback"
        ),
        Action("verify_skill", "V", "Verify every file of the skill", "Verify", "Select a skill"),
        Action("open_skill", "", "Open a skill by its URI…", needs="Open Skills first"),
        Action("answer", "ctrl+y", "Answer what a server is asking", "Answer"),
    ),
    "Events": (
        Action("newest_events", "f", "Go back to the newest events", "Newest"),
        Action("switch_delivery", "m", "Switch between stream and poll", "Poll", "Select an event type"),
        Action("webhook", "u", "Subscribe or unsubscribe a webhook…", "Webhook", "Select an event type"),
        Action("follow_from", "", "Follow the events from a cursor…", needs="Select an event type"),
        Action("clear_events", "X", "Clear the events, and forget the cursor", needs="Select an event type"),
    ),
    "History and contracts": (
        Action(
            "open_in_form",
            "o",
            "Load the call or example into its form",
            "To form",
            "Select a call in History",
        ),
        Action("mark", "m", "Compare two: mark one, then the other", "Compare", "Select a call in History"),
        Action(
            "add_to_collection", "a", "Add the call to a collection", "Collect", "Select a call in History"
        ),
        Action(
            "delete_entry", "d delete", "Delete the call, collection or baseline", needs="Select one first"
        ),
        Action("rename", "f2", "Rename the collection, or its call", needs="Select a collection in History"),
        Action("move_up", "K", "Move the call up in its collection"),
        Action("move_down", "J", "Move the call down in its collection"),
        Action("clear_history", "X", "Clear the server's history", needs="Open History first"),
        Action("show_changes", "b f7", "Show how the contract changed (diff)"),
        Action("show_lint", "", "Lint the contract"),
        Action("show_check", "", "Check the live server, or fuzz it"),
        Action("pin", "P", "Pin the snapshot as a baseline", "Pin", "Open the Server view's Timeline"),
    ),
    "Tests": (
        Action(
            "make_test",
            "T",
            "Make a test of the ticked calls, or the capture",
            "Test",
            "Tick calls in History",
        ),
        Action("expect_value", "t", "Expect this value in the call's test", "Expect", "Focus a response"),
        Action("accept_result", "a", "Accept the new result", "Accept", "Select a call that differs"),
        Action("ignore_path", "i", "Ignore the path that differs", "Ignore", "Select a call that differs"),
        Action(
            "find_varying", "V", "Run the collection, and ignore what varies", needs="Select one in History"
        ),
        Action(
            "rerun_on_restart",
            "W",
            "Rerun the collection on each restart, or stop",
            "Watch",
            "Select one in History",
        ),
    ),
    "Forms": (
        Action("field_menu", "ctrl+f", "What this field can be: null, empty, a file, raw JSON…", "Field"),
        Action("edit_outside", "ctrl+x", "Edit the arguments in $EDITOR", needs="Select a tool or prompt"),
        Action(
            "complete",
            "ctrl+@",
            "List the values to choose from",
            "Complete",
            "Focus a field",
        ),
        Action("take_suggestion", "right", "Take the suggested value"),
        Action("take_file", "", "Fill the field from a file…", "", "Focus a field"),
        Action("previous_option", "left", "Previous choice, or fold"),
        Action("next_option", "right", "Next choice, or unfold"),
        Action("clear_option", "backspace delete", "Clear the choice"),
    ),
    "Servers": (
        Action("toggle_connection", "c", "Connect or disconnect", "Connect"),
        Action("add_server", "ctrl+n", "Add a server", "Add"),
        Action("edit_server", "e", "Edit the server", "Edit"),
        Action("delete_server", "d delete", "Delete the server", "Delete"),
        Action("focus_servers", "s", "Focus the servers"),
        Action("overview", "B", "Status board: an overview of all servers", "Board"),
        Action("reconnect", "C", "Reconnect"),
        Action("switch_era", "M", "Reconnect in the other protocol era, and remember that"),
        Action("reload", "R", "Reload the lists, or check the server again", "Reload"),
        Action("send_raw", "", "Send raw: any method or frame"),
        Action("authorize", "A", "Authorize: sign in with OAuth (login)", "Sign in"),
        Action("forget_credentials", "", "Forget credentials: sign out (logout)"),
        Action("copy_token", "", "Copy bearer token"),
        Action("probe", "D", "Debug the connection, step by step (probe)"),
        Action(
            "probe_with_login",
            "L",
            "Debug the connection, with a sign-in",
            "With sign-in",
            "Open the debugger",
        ),
        Action("ping", "", "Ping the server"),
    ),
    "Tables and queries": (
        Action("query", "$", "Query the response with JSONPath", "Query", "Focus a response"),
        Action("complete_query", "tab", "Complete the name in the query, or the path", "Complete"),
        Action("keep_rows", "=", "Keep the rows with this cell's value", "Keep", "Focus a table"),
        Action("clear_query", "backspace", "Clear the query", "Clear"),
        Action("sort", "s", "Sort by this column: up, down, or not at all", "Sort", "Focus a table"),
        Action("sort_descending", "S", "Sort by this column, largest first", needs="Focus a table"),
        Action("next_column", "right l", "Next column"),
        Action("previous_column", "left h", "Previous column"),
        Action("hide_column", "x", "Hide this column", needs="Focus a table"),
        Action("show_columns", "U", "Show the hidden columns"),
        Action("export_table", "E", "Export the table as CSV, Markdown or JSON", needs="Focus a table"),
    ),
    "Responses and trees": (
        Action("find", "/", "Filter the list, or search", "Find"),
        Action("next_match", "n", "Next match"),
        Action("previous_match", "N", "Previous match"),
        Action("copy", "y", "Copy…", "Copy"),
        Action("page", "v", "Open the value in $PAGER"),
        Action("save_value", "w", "Save the value, or binary content, to a file"),
        Action(
            "response_mode",
            "r",
            "Show the response as a table, a tree, JSON or wire text",
            "JSON",
            "Focus a response",
        ),
        Action("reveal_secrets", "", "Reveal the secrets in responses, or mask them again"),
        Action("send_value", "|", "Send the value to a field of any tool…", "To field", "Focus a response"),
        Action("follow_link", "O", "Go to the resource that this names", "Resource"),
        Action("unfold", "right l", "Unfold"),
        Action("fold", "left h", "Fold, or go to the parent"),
        Action("toggle_fold", "space", "Fold or unfold"),
        Action("unfold_all", "*", "Unfold everything"),
        Action("fold_all", "_", "Fold everything"),
    ),
    "Import and export": (
        Action("import_servers", "I", "Import servers from other clients"),
        Action("tick", "space", "Tick a server to import, or a call for a test", "Tick"),
        Action("import_collection", "", "Import a collection"),
        Action("export_collection", "E", "Export the collection", "Export", "Select one in History"),
        Action("export_config", "", "Export all servers as an mcpServers file"),
        Action("export_snapshot", "", "Export the snapshot"),
        Action("export_log", "", "Export the wire log"),
        Action("export_history", "", "Export the history"),
        Action("save_screen", "", "Save the screen as SVG"),
    ),
    "Log": (
        Action("toggle_log", "ctrl+l", "Open, focus or close the log", "Log"),
        Action("follow", "f", "Follow the log, or stop", "Follow", "Focus the log"),
        Action("partner", "p", "Jump between a request and its reply", "Pair", "Focus the log"),
        Action("next_error", "x", "Jump to the next error", "Error", "Focus the log"),
        Action("show_stats", "", "Show the log's stats and latencies"),
        Action("show_recording", "F", "Back to the capture file", "Capture"),
        Action("clear_log", "X", "Clear the log"),
    ),
    "Screen": (
        *(Action(tab_action(tab), str(tab.number), tab.title) for tab in SERVER_TABS),
        Action("zoom", "z", "Zoom the pane", "Zoom"),
        Action("wider", "> shift+right", "Move the pane's side to the right"),
        Action("narrower", "< shift+left", "Move the pane's side to the left"),
        Action("taller", "+ shift+up", "Make the pane taller"),
        Action("shorter", "- shift+down", "Make the pane shorter"),
        Action("pick_theme", "", "Choose a theme…"),
        Action("switch_theme", "", "Switch between the dark and light themes"),
        Action("palette", "ctrl+p", "Command palette", "Commands"),
        Action("help", "? f1", "Help", "Help"),
        Action("about", "", "About Coco"),
        Action("quit", "ctrl+q", "Quit"),
    ),
    "Moving": (
        Action("next", "tab", "Next field or pane"),
        Action("previous", "shift+tab", "Previous field or pane"),
        Action("enter", "enter", "Go in"),
        Action("back", "escape", "Go back"),
        Action("down", "down j", "Down"),
        Action("up", "up k", "Up"),
        Action("left", "left h", "Out of a list"),
        Action("right", "right l", "Into a list's entry"),
        Action("page_down", "pagedown ctrl+f", "A page down"),
        Action("page_up", "pageup ctrl+b", "A page up"),
        Action("half_page_down", "ctrl+d", "Half a page down"),
        Action("half_page_up", "ctrl+u", "Half a page up"),
        Action("first", "home g ctrl+home", "To the top"),
        Action("last", "end G ctrl+end", "To the bottom"),
    ),
    "Typing": (
        Action("caret_left", "left", "A character left"),
        Action("caret_right", "right", "A character right"),
        Action("word_left", "ctrl+left", "A word left"),
        Action("word_right", "ctrl+right", "A word right"),
        Action("line_start", "home ctrl+a", "Start of the line"),
        Action("line_end", "end ctrl+e", "End of the line"),
        Action("erase_left", "backspace", "Erase a character"),
        Action("erase_right", "delete", "Erase the next character"),
        Action("erase_word", "ctrl+w", "Erase a word"),
        Action("erase_to_start", "ctrl+u", "Erase to the start of the line"),
        Action("erase_to_end", "ctrl+k", "Erase to the end of the line"),
        Action("new_line", "ctrl+j", "New line"),
        Action("paste", "ctrl+v", "Paste what was last copied in Coco"),
        Action("undo", "ctrl+z", "Undo"),
        Action("redo", "ctrl+y", "Redo"),
    ),
}
# These only make sense as keys.
NOT_IN_PALETTE = ("Dialogs", "Moving", "Typing")
# A run may make a server ask something, and a second press of the same key must not answer it.
NEVER_SHARE_KEYS = {"submit": ("run", "rerun", "send_anyway", "run_as_task", "run_with_timeout")}
