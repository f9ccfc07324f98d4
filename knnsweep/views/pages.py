"""One HTML file that holds text, tables and figures, and needs no network."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from bokeh.embed import components
from bokeh.embed.bundle import bundle_for_objs_and_resources
from bokeh.models import LayoutDOM
from bokeh.resources import INLINE

from knnsweep.drawing import tables
from knnsweep.errors import InputError

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white;
       max-width: 1160px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #ddd; }
p, li { max-width: 54em; overflow-wrap: anywhere; }
nav a { margin-right: 1.2em; color: #0072B2; }
section { display: flex; flex-wrap: wrap; gap: 1em 1.5em; }
section > .text { flex: 0 0 100%; overflow-x: auto; }
section > .text > * { margin: 0; }
"""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


Block: TypeAlias = str | Bullets | pd.DataFrame | LayoutDOM
"""A paragraph, a list, a table or a figure. Text is never read as markup."""


def write_page(
    path: str | os.PathLike[str], title: str, sections: dict[str, Iterable[Block]], lead: str = ""
) -> Path:
    """Write ``sections``, each under its heading. Figures flow side by side where they fit."""
    filled = {heading: blocks for heading in sections if (blocks := list(sections[heading]))}
    figures = [block for block in chain(*filled.values()) if isinstance(block, LayoutDOM)]
    script, holders = components(figures) if figures else ("", [])
    holder_of = {figure.id: holder for figure, holder in zip(figures, holders, strict=True)}
    links, body = [], []
    for number, (heading, blocks) in enumerate(filled.items()):
        links.append(f'<a href="#section-{number}">{escape(heading)}</a>')
        body.append(f'<h2 id="section-{number}">{escape(heading)}</h2><section>')
        body += [_html(block, holder_of) for block in blocks]
        body.append("</section>")
    libraries, _ = bundle_for_objs_and_resources(figures, INLINE) if figures else ("", "")
    lines = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">',
        f"<title>{escape(title)}</title><style>{_STYLE}{tables.STYLE}</style></head><body>",
        f"<h1>{escape(title)}</h1><p>{escape(lead)}</p><nav>{' '.join(links)}</nav>",
        *body,
        f"{libraries}{script}</body></html>",
    ]
    return _write(path, "\n".join(lines))


def _write(address: str | os.PathLike[str], text: str) -> Path:
    path = Path(address).expanduser()
    if "://" in os.fspath(address):
        raise InputError("A page is written to a local file, not to a URL. Give a path.")
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} exists and is not an .html file. Give another path.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Give another path.") from error
    return path


def _html(block: Block, holder_of: dict[str, str]) -> str:
    if isinstance(block, LayoutDOM):
        return f"<div>{holder_of[block.id]}</div>"
    if isinstance(block, pd.DataFrame):
        text = tables.html_table(block.columns, block.itertuples(index=False))
    elif isinstance(block, Bullets):
        text = f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in block.items)}</ul>"
    else:
        text = f"<p>{escape(block)}</p>"
    return f'<div class="text">{text}</div>'
