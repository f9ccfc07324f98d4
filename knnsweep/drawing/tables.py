"""HTML tables whose cells are always text."""

from collections.abc import Iterable
from html import escape

STYLE = """
table.rows { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px; }
table.rows th, table.rows td { padding: 3px 12px; text-align: left; overflow-wrap: anywhere; }
table.rows th { border-bottom: 1px solid #999; }
table.rows tr:nth-child(even) td { background: #f2f4f6; }
"""


def html_table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f'<table class="rows"><thead>{line("th", header)}</thead><tbody>{body}</tbody></table>'
