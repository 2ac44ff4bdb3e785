"""Titles and texts that were written for a web page."""

import html
import re
from html.entities import html5

import pandas as pd

_INLINE = "a|abbr|b|big|cite|code|del|em|font|i|ins|mark|q|s|small|span|strike|strong|sub|sup|tt|u"
_BLOCK = (
    "article|aside|blockquote|body|br|button|caption|center|col|colgroup|dd|div|dl|dt|figcaption|figure|footer|form|"
    "h[1-6]|head|header|hr|html|iframe|img|input|label|li|link|meta|o:p|ol|p|picture|pre|section|source|table|tbody|"
    "td|tfoot|th|thead|title|tr|ul|video"
)
_REST = r"(?:\s[^<>]*=[^<>]*)?\s*/?>"  # attributes have values, so that "a <b and c> d" is no tag
_UNSEEN = r"(?is)<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>"
_SURE = rf"(?i)</(?:{_INLINE}|{_BLOCK}|script|style)>|<(?:br|hr|li|p){_REST}|<img\s[^<>]*=\s*[\"'][^<>]*>"
_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"


def without_markup(cells: pd.Series) -> pd.Series:
    """The text that a browser would show. Tags go only where the column is plainly HTML, and leave some text."""
    plain = cells
    if cells.str.contains(_SURE).any():
        plain = plain.str.replace(_UNSEEN, " ", regex=True)
        plain = plain.str.replace(rf"(?i)</?(?:{_INLINE}){_REST}", "", regex=True)
        plain = plain.str.replace(rf"(?i)</?(?:{_BLOCK}){_REST}", " ", regex=True)
        plain = plain.where((plain.str.strip() != "") | cells.str.contains(_SURE), cells)
    if (escaped := plain.str.contains(_ENTITY)).any():
        once = plain[escaped].str.replace(r"&(?:amp;)+(#?\w+;)", r"&\1", regex=True)  # exports often escape twice
        plain = plain.mask(escaped, once.str.replace(_ENTITY, _character, regex=True))
    changed = plain != cells
    return plain.mask(changed, plain[changed].str.replace("[\\s\xa0]+", " ", regex=True).str.strip())


def _character(entity: re.Match[str]) -> str:
    """`html.unescape` alone would find the entity &not in "&notes;"."""
    return html.unescape(entity[0]) if entity[0][1] == "#" else html5.get(entity[0][1:], entity[0])
