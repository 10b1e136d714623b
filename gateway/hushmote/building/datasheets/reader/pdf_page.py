"""Takes the words and the ruling lines from a page of a PDF, with their places as the page is shown."""

import ctypes
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import pypdfium2  # type: ignore[import-untyped]

from hushmote.building.datasheets.reader.document import SYMBOL_FONT
from hushmote.building.datasheets.reader.tables import Line, Rule, Rules, Span

FOOTNOTE_MARK = "†"  # stands for any mark that opens a line
SOFT_HYPHEN = "\ufffe"  # PDFium's, at the end of a line

_THIN = 2.5  # points. A filled shape no thicker than this is a rule
_MOST_OBJECTS = 20_000  # that are searched for rules, on one page
_MOST_SEGMENTS = 2000  # in a path. More make a drawing
_WORD = re.compile(rf"[^\s{SOFT_HYPHEN}]+{SOFT_HYPHEN}?")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{2,}[.,:]?")
_MARK = re.compile(r"[\d,() *†‡]+|\(?[a-z]\)|\[\d+\]|TM")
_raw = pypdfium2.raw


class Page:
    """One page. Places are in points from its top left corner."""

    def __init__(self, page: Any) -> None:
        self._page = page
        self._turn = (1, -1j, -1, 1j)[page.get_rotation() // 90 % 4]
        left, bottom, right, top = page.get_bbox()
        one, other = complex(left, bottom) * self._turn, complex(right, top) * self._turn
        self._corner = complex(min(one.real, other.real), max(one.imag, other.imag))
        self.width, self.height = abs((one - other).real), abs((one - other).imag)

    def _place(self, x: float, y: float) -> complex:
        return (complex(x, y) * self._turn - self._corner).conjugate()

    def words(self, text: Any) -> Iterator[Span]:
        """Gives the words, cut at gaps and at changes of baseline, where PDFium may put no space."""
        x, y, box, matrix = ctypes.c_double(), ctypes.c_double(), _raw.FS_RECTF(), _raw.FS_MATRIX()
        name, handle, characters = ctypes.create_string_buffer(128), text.raw, text.get_text_range()
        is_indexed_alike = len(characters) == text.count_chars()

        def font(index: int) -> bytes:
            _raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
            return name.value.lower()

        def extent(index: int) -> tuple[float, float, float]:
            _raw.FPDFText_GetCharOrigin(handle, index, x, y)
            _raw.FPDFText_GetLooseCharBox(handle, index, box)
            origin, ends = self._place(x.value, y.value), ((box.left, box.top), (box.right, box.bottom))
            return origin.real, max(self._place(*end).real for end in ends), origin.imag

        def size_of(index: int) -> float:
            """0 for text that does not run to the right, such as the label of a graph's axis."""
            _raw.FPDFText_GetMatrix(handle, index, matrix)
            stated = _raw.FPDFText_GetFontSize(handle, index)  # may be negative, with a matrix to match
            along = complex(matrix.a, matrix.b) * stated * self._turn
            size = abs(complex(matrix.c, matrix.d) * stated)
            if not 1 < size < 200:  # a Type 3 font has a scale of its own
                _raw.FPDFText_GetLooseCharBox(handle, index, box)
                size = max(box.top - box.bottom, box.right - box.left)
            return float(size) if along.real > abs(along.imag) and 1 < size < 200 else 0

        for found in _WORD.finditer(characters):
            word, indices = found[0], list(range(*found.span()))
            if not is_indexed_alike:
                indices = [_raw.FPDFText_GetCharIndexFromTextIndex(handle, at) for at in indices]
            if not (size := size_of(indices[0])):
                continue
            left, right, base = extent(indices[0])
            is_bold = b"bold" in font(indices[0])
            if _PLAIN_WORD.fullmatch(word):
                _, end, last_base = extent(indices[-1])
                if abs(last_base - base) < 0.1 and 0 < end - left < 0.7 * size * len(word):
                    yield Span(word, left, end, base - 0.3 * size, size, is_bold)
                    continue
            run = ""
            for character, index in zip(word, indices, strict=True):
                start, end, own_base = extent(index) if run else (left, right, base)
                if abs(own_base - base) > 0.1 * size or start - right > 0.3 * size or start < left - size:
                    yield Span(run, left, right, base - 0.3 * size, size, is_bold)
                    run, left, right, base, size = "", start, end, own_base, size_of(index) or size
                is_symbol = character in SYMBOL_FONT and re.search(rb"symbol(?:mt)?\b|greek", font(index))
                run, right = run + (SYMBOL_FONT[character] if is_symbol else character), max(right, end)
            yield Span(run, left, right, base - 0.3 * size, size, is_bold)

    def rules(self) -> Rules:
        horizontal, vertical = [], []
        for one, other in self._strokes():
            (left, right), (top, bottom) = sorted((one.real, other.real)), sorted((one.imag, other.imag))
            if bottom - top <= _THIN < right - left:
                horizontal.append(Rule((top + bottom) / 2, left, right))
            elif right - left <= _THIN < bottom - top:
                vertical.append(Rule((left + right) / 2, top, bottom))
        return Rules(_joined(horizontal), _joined(vertical))

    def _strokes(self) -> Iterator[tuple[complex, complex]]:
        """The ends of each stroked line, and the corners of each filled shape."""
        x, y, fill, is_stroked = ctypes.c_float(), ctypes.c_float(), ctypes.c_int(), ctypes.c_int()
        outer = [pypdfium2.PdfMatrix()]  # by depth, of the forms that an object is in
        for each in islice(self._page.get_objects(max_depth=5), _MOST_OBJECTS):
            if each.type not in (_raw.FPDF_PAGEOBJ_PATH, _raw.FPDF_PAGEOBJ_FORM):
                continue
            outer[each.level + 1 :] = [matrix := each.get_matrix().multiply(outer[each.level])]
            if not 0 < (count := _raw.FPDFPath_CountSegments(each.raw)) <= _MOST_SEGMENTS:
                continue
            shapes: list[list[complex]] = []
            for at in range(count):
                segment = _raw.FPDFPath_GetPathSegment(each.raw, at)
                _raw.FPDFPathSegment_GetPoint(segment, x, y)
                if not shapes or _raw.FPDFPathSegment_GetType(segment) != _raw.FPDF_SEGMENT_LINETO:
                    shapes.append([])
                shapes[-1].append(self._place(*matrix.on_point(x.value, y.value)))
            _raw.FPDFPath_GetDrawMode(each.raw, fill, is_stroked)
            for points in shapes:
                if is_stroked.value:
                    yield from pairwise(points)
                else:
                    xs, ys = [point.real for point in points], [point.imag for point in points]
                    yield complex(min(xs), min(ys)), complex(max(xs), max(ys))


def _joined(pieces: list[Rule]) -> list[Rule]:
    """Joins the pieces of rules, which are often drawn a cell at a time."""
    rules: list[Rule] = []
    for piece in sorted(pieces, key=lambda rule: (rule.at // 1, rule.start)):
        if rules and rules[-1].at // 1 == piece.at // 1 and piece.start < rules[-1].end + _THIN:
            rules[-1] = rules[-1]._replace(end=max(piece.end, rules[-1].end))
        else:
            rules.append(piece)
    return sorted(rules, key=lambda rule: rule.start - rule.end)[:500]  # the longest


def lines_of(words: list[Span]) -> list[Line]:
    """Groups words into lines, from the top. Subscripts and superscripts join their neighbours' line."""
    levels: list[tuple[float, float, Span]] = []  # each word, after the y and size of the one it hangs on
    for word in words:
        y, size, before = levels[-1] if levels else (0, 0, word)
        is_beside = -0.3 * size < word.left - before.right < 0.5 * size and abs(word.y - y) < 0.7 * size
        levels.append((y, size, word) if is_beside and word.size < 0.9 * size else (word.y, word.size, word))
    lines: list[Line] = []
    line_y = line_size = 0.0  # of the line's largest word
    for y, size, word in sorted(levels, key=lambda level: level[0]):
        if not lines or y - line_y >= 0.55 * max(min(line_size, 1.6 * size), size):
            lines.append([])
            line_size = 0
        lines[-1].append(word)
        if size > line_size:
            line_y, line_size = y, size
    return [sorted(line, key=lambda word: word.left) for line in lines]


def without_marks(line: Line) -> Line:
    """Drops the raised marks of footnotes, which would otherwise become digits of a value or a label."""
    kept: Line = []
    for word, after in zip(line, [*line[1:], None], strict=True):
        before = kept[-1] if kept and word.left - kept[-1].right < 1.2 * kept[-1].size else None
        host = before or (after if after and after.left - word.right < 2.5 * after.size else None)
        if not host or word.size > 0.87 * host.size or word.y > host.y - 0.12 * host.size:
            kept.append(word)
        elif word.text in ("o", "0", "O") and after and after.text[0] in "CF":
            kept.append(word._replace(text="°"))
        elif before and word.text in ("2", "3") and re.search(r"\bI$|(?<![A-Za-z])[cm]?m$|/s$", before.text):
            kept[-1] = before._replace(text=before.text + word.text, right=word.right)
        elif not _MARK.fullmatch(word.text):
            kept.append(word)
        elif not kept and after and after.text[0].isupper():
            kept.append(word._replace(text=FOOTNOTE_MARK, y=after.y, size=after.size))
    return kept
