"""Draws how far each measure is from its target, as an SVG."""

from html import escape

_LABELS, _UNIT, _ROW, _LONGEST = 400, 150, 30, 2


def draw(targets):
    width, bottom = _LABELS + _UNIT * _LONGEST + 230, _ROW * (len(targets) + 1)
    parts = [f'<rect width="{width}" height="{bottom + 10}" fill="white"/>']
    for row, target in enumerate(targets, start=1):
        top, length = row * _ROW, min(target.attainment, _LONGEST) * _UNIT
        colour = "#2a7f62" if target.attainment >= 1 else "#c8553d"
        parts += [
            _text(_LABELS - 10, top + 14, target.title, "end"),
            f'<rect x="{_LABELS}" y="{top}" width="{length:.0f}" height="20" fill="{colour}"/>',
            _text(_LABELS + _UNIT * _LONGEST + 10, top + 14, target.verdict, "start"),
        ]
    line = _LABELS + _UNIT
    parts.append(f'<path d="M{line} {_ROW - 6}V{bottom}" stroke="black" stroke-dasharray="4 3"/>')
    parts.append(_text(line, _ROW - 12, "target (longer is better)", "middle"))
    size = f'viewBox="0 0 {width} {bottom + 10}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def _text(x, y, words, anchor):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
