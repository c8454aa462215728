"""Showing users' own text, which Streamlit would otherwise read as Markdown."""

import re

# No more than is needed, since screen readers are given a label's source.
_MARKUP = re.compile(r"[\\`*\[\]<>#|~$&]|(?<![^\W_])_|_(?![^\W_])|^[-+=:]", re.MULTILINE)
_JOINER = "\u2060"
# Emoji codes, links and arrows are found after escapes are resolved, so they are broken up invisibly.
_STILL_LIVE = re.compile(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)


def literal(text: str) -> str:
    """Markdown that displays exactly this text."""
    lines = re.sub(r"\s*[\r\n]\s*", "  \n", text.strip())
    escaped = _MARKUP.sub(r"\\\g<0>", _STILL_LIVE.sub(_JOINER, lines))
    return re.sub(r"(?m)^(\d+)([.)]\s)", r"\1\\\2", escaped)


def duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    minutes = round(seconds / 60)
    return "a minute" if minutes == 1 else f"{minutes} minutes"
