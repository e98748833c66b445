"""What generated pages and tables share."""

from collections.abc import Iterable, Sequence

ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "\\`*_[]|"} | {sign: f"&#{ord(sign)};" for sign in "&<>~$"}
)


def escaped(text: str) -> str:
    """Put users' words on one line, with nothing that Markdown or HTML would act on."""
    return " ".join(text.split()).translate(ESCAPES)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Write a Markdown table, without escaping the cells."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def needs_sentences(label: str, needs: Sequence[str]) -> list[str]:
    """Say what an agent had beyond the default observation, if anything."""
    seen = [need for need in needs if need != "shared_memory"]
    sentences = [f"Beyond the default observation, {label} saw: {', '.join(seen)}"] if seen else []
    if "shared_memory" in needs:
        sentences.append(f"The stations of {label} communicated (shared_memory)")
    return sentences
