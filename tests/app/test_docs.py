"""Run this file to rewrite docs/keys.md from the table of actions."""

import itertools
import re
from pathlib import Path

from skysift_app.shell.actions import ACTION_GROUPS

ROOT = Path(__file__).parents[2]
INTRODUCTION = """# Keys

`?` lists these in the window, where each can be changed. The wheel zooms at the cursor, and the middle or right button
pans. Tab, Enter, Space and the arrows act on the main view while it has the keyboard; F6 moves to the other controls.
"""


def keys_page():
    lines = [INTRODUCTION]
    for title, actions in ACTION_GROUPS.items():
        lines += [f"## {title}\n", "| Action | Keys |", "|---|---|"]
        # Runs of one command, such as a digit for each class, share a row.
        for _, run in itertools.groupby(
            (a for a in actions if a.keys), lambda a: (re.sub(r"\.(\d+|left|right|up|down)$", "", a.id), a.run)
        ):
            first, *rest = run
            texts, keys = (
                ([first.text, rest[-1].text], [first.keys[0], rest[-1].keys[0]]) if rest else ([first.text], first.keys)
            )
            joint = " … " if len(rest) > 1 else ", "
            lines.append(f"| {joint.join(texts).rstrip('…')} | {joint.join(f'`{key}`' for key in keys)} |")
        lines.append("")
    return "\n".join(lines)


def test_keys_page_lists_the_keys_that_the_window_has():
    assert (ROOT / "docs/keys.md").read_text("utf-8") == keys_page()


def test_every_link_in_the_manual_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


if __name__ == "__main__":
    (ROOT / "docs/keys.md").write_text(keys_page(), "utf-8")
