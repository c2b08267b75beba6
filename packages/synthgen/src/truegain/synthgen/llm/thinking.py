"""Separating a model's answer from the thinking that some servers leave in it."""

import re

_NAME = r"(?:\w+:)?(?:think|thinking|thoughts?|reason|reasoning|reflection|analysis|scratchpad)"
_MARKER = re.compile(
    rf"""(?P<open> <{_NAME}(?:\s[^<>]{{0,80}})?> | \[{_NAME}\] | ◁think▷ | <unused94>
        | <\|(?:begin_of_thought|start_thinking|think)\|> | <\|channel\|?>\s*(?:thought|analysis|commentary)
        | \Aanalysis(?=(?-i:[A-Z])) | \AThinking\.\.\.$ | \AHere\ is\ my\ thought\ process: )
    | (?P<close> </{_NAME}> | \[/{_NAME}\] | ◁/think▷ | <unused95>
        | <\|(?:end_of_thought|end_thinking|/think)\|> | <channel\|> | ^\.\.\.done\ thinking\. )
    | (?P<answer> <\|channel\|>\s*final(?:\s*<\|constrain\|>\s*\w+)?\s*<\|message\|> | assistantfinal
        | <(?:answer|final|final_answer|output|response)> | <\|(?:begin_of_solution|start_response)\|>
        | \[BEGIN\ FINAL\ RESPONSE\] | ^Here\ is\ my\ response: )""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_CONTROL_TOKEN = re.compile(
    r"<\|start\|>assistant|<\|\w+\|>|<turn\|>|</(?:answer|final|final_answer|output|response)>"
    r"|\[END FINAL RESPONSE\]"
)


def without_thinking(content: str) -> tuple[str, bool]:
    """The answer in a message's content, and whether markers showed where the thinking is."""
    kept: list[str] = []
    opened: list[str] = []
    position, marked = 0, False
    for marker in _MARKER.finditer(content):
        marked = True
        if marker.lastgroup == "open":
            if not opened:
                kept.append(content[position : marker.start()])
            # Thinking that mentions its own tag opens no further block.
            if opened[-1:] != [marker[0]]:
                opened.append(marker[0])
        elif marker.lastgroup == "close" and opened:
            opened.pop()
        else:
            # The answer starts here. A closing tag alone had its opening tag in the chat template.
            kept, opened = [], []
        position = marker.end()
    if not opened:
        kept.append(content[position:])
    return _CONTROL_TOKEN.sub("", "\n".join(kept)).strip(), marked
