"""The ways in which people write an angle, or a whole position in one cell."""

import re

UNSIGNED = r"\d+(?:[.,]\d+)?"
SIGNED = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# 47°06'14.4"N, N 47 06.24, 47:06:14, 47-06-14.4N, 47d 6m 14s and 47.104°, once the letter is out.
SEXAGESIMAL = re.compile(
    rf"([-+]?)\s*({UNSIGNED})(?:[°ºd:\s-]+({UNSIGNED})(?:['\u2032\u2019m:\s-]+({UNSIGNED}))?)?"
    r"[°º'\"\u2032\u2033\u2019\u201d\s]*"
)
PACKED = re.compile(r"(\d{2,3}) ?(\d\d)(\d\d(?:[.,]\d+)?)")  # 470614N and 47N0614
KEYED = [
    re.compile(rf"\b(?:{keys})\W*?[:=][\s'\"]*({SIGNED})", re.IGNORECASE)
    for keys in ("lon|lng|long|longitude", "lat|latitude")
]
# Well-known text and GeoJSON both put the longitude first.
GEOMETRY = re.compile(
    rf"(?:point\s*z?\s*\(+|coordinates\W+?\[)\s*({SIGNED})[\s,]+({SIGNED})", re.IGNORECASE
)
PAIRS = [
    re.compile(r"(.+[NS])[\s,;/]*(\d.*[EW])|([NS].+?)[\s,;/]*([EW].+)"),
    re.compile(r"([^;]+);([^;]+)"),
    re.compile(r"(\S+?),?\s+(\S+)"),
    re.compile(r"([^,]+),([^,]+)"),
]


def degrees(text: str, hemispheres: str) -> float | None:
    """Return an angle in decimal degrees, or None. `hemispheres` is 'NS' or 'EW'."""
    letters = re.findall(f"[{hemispheres}]", text)
    bare = re.sub(f"[{hemispheres}]", " ", text).replace("\u2212", "-").strip()
    packed = PACKED.fullmatch(bare) if letters else None
    match = SEXAGESIMAL.fullmatch(" ".join(packed.groups()) if packed else bare)
    if match is None or len(letters) > 1:
        return None
    sign, *given = match.groups()
    parts = [float(part.replace(",", ".")) for part in given if part]
    is_whole = all(part.is_integer() for part in parts[:-1])
    if not is_whole or max(parts[1:], default=0) > 60 or (sign and letters == [hemispheres[0]]):
        return None
    angle = sum(part / 60**place for place, part in enumerate(parts))
    return -angle if sign == "-" or letters == [hemispheres[1]] else angle


def split_point(text: str) -> tuple[str, str, bool] | None:
    """Return a position's halves. If the text tells which is which: east first, and True."""
    east, north = (pattern.search(text) for pattern in KEYED)
    if east and north:
        return east[1], north[1], True
    if match := GEOMETRY.search(text):
        return match[1], match[2], True
    for pattern in PAIRS:
        if match := pattern.fullmatch(text.strip("()[] ")):
            first, second = (half.strip() for half in match.groups() if half)
            if pattern is PAIRS[0]:
                return (second, first, True) if degrees(first, "NS") is not None else None
            is_pair = all(re.fullmatch(rf"[-+]?{UNSIGNED}°?", half) for half in (first, second))
            return (first, second, False) if is_pair else None
    return None
