"""A session as a column of rows, of which only those in sight exist as widgets.

`pages` reads entries, `turns` groups them, `kinds` says which `rows` each makes, and `outline` puts those in order.
`column` lays out what is in sight, `reader` adds mouse and keys, and `view` ties it all to a session.
"""

from rolltop.ui.transcript.diff_view import DiffView
from rolltop.ui.transcript.view import Transcript

__all__ = ["DiffView", "Transcript"]
