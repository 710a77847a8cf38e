"""Lists a crate's public API from the pages that rustdoc wrote for it: list_api.py target/doc/CRATE

The pages are read because rustdoc's JSON needs a nightly toolchain. Unlike the JSON, they also show
what a crate re-exports from another.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Rustdoc's other automatic traits come and go with its version.
AUTOMATIC = re.compile(r"\b(Send|Sync) for ")
UNSTABLE = re.compile(r"\b(StructuralPartialEq|TrivialClone) for ")


def text(markup: str) -> str:
    """The code in a piece of HTML, on one line and without rustdoc's buttons."""
    markup = re.sub(r'<summary class="hideme">.*?</summary>|<a [^>]*class="tooltip".*?</a>', "", markup)
    # These would read like the crate's own.
    markup = re.sub(r'title="\w+ \w+::io::[^"]*">(?=Error<|Result<)', ">io::", markup)
    markup = re.sub(r"</?div[^>]*>", " ", markup)
    code = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())
    return re.sub(r",? (?=\))|(?<=\() |,(?= }|;?$)", "", code)


def declaration(page: str) -> list[str]:
    """The item as it is declared, with a line for each field, variant or trait method."""
    found = re.search(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)
    if not found:
        sys.exit("error: a page has no declaration; has rustdoc's HTML changed?")
    code = text(re.sub(r"// (Required|Provided) methods?", "", found[1]))
    if re.match(r"pub (const|static) \w+:", code):
        return [code.split(" = ")[0].rstrip(";")]
    head, _, body = code.removesuffix("}").partition("{")
    if re.search(r"\btrait ", head):
        members = re.split(r"(?<=;) (?=fn|type|const|unsafe|async)|(?<={ \.\.\. }) ", body)
    else:
        members = split_at_outer_commas(body)
    return [head.rstrip(", "), *(f"    {member.strip()}" for member in members if member.strip())]


def split_at_outer_commas(code: str) -> list[str]:
    parts, depth = [""], 0
    for token in re.findall(r"->|.", code):
        depth += (token in "([{<") - (token in ")]}>")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def section(page: str, name: str) -> str:
    """The HTML below one of the page's headings."""
    found = re.search(rf'<h2 id="{name}".*?(?=<h2 id="[^"]*" class="section-header"|\Z)', page, re.DOTALL)
    return found[0] if found else ""


def signatures(markup: str) -> Iterator[tuple[str, str | None]]:
    """Each `impl` line, and each of its members after it."""
    for level, code in re.findall(r'<h([34]) class="code-header">(.*?)</h\1>', markup, re.DOTALL):
        if level == "3":
            block = text(code)
            yield block, None
        else:
            yield block, text(code)


def implementations(page: str) -> Iterator[str]:
    methods: dict[str, list[str]] = {}
    for block, member in signatures(section(page, "implementations")):
        if member:
            methods.setdefault(block, []).append(member)
    for block in sorted(methods):
        yield block
        yield from (f"    {member}" for member in sorted(methods[block]))

    traits = set()
    for name in "trait-implementations", "foreign-impls", "implementors":
        for block, member in signatures(section(page, name)):
            # A type's page has its traits, so a trait's page adds only those for every type.
            if name == "implementors" and not re.match(r"impl<.* for \w( where|$)", block):
                continue
            if member is None:
                traits.add(block)
            elif member.startswith("type "):
                traits.add(f"{block} {{ {member} }}")
    yield from sorted(line for line in traits if not UNSTABLE.search(line))
    automatic = signatures(section(page, "synthetic-implementations"))
    yield from sorted(block for block, _ in automatic if AUTOMATIC.search(block))


def main(folder: Path) -> None:
    items = re.findall(r'<li><a href="([^"#]+\.html)">([^<]+)</a>', (folder / "all.html").read_text("utf-8"))
    if not items:
        sys.exit(f"error: found no public item in {folder}")
    for index in sorted(folder.rglob("index.html")):
        module = "::".join(index.parent.relative_to(folder.parent).parts)
        exports = re.findall(r"<code>(pub (?:use|extern) .*?)</code>", section(index.read_text("utf-8"), "reexports"))
        for export in sorted(map(text, exports)):
            print(f"{module}: {export}")
    for file, name in sorted(items, key=lambda item: item[1]):
        page = (folder / file).read_text("utf-8")
        print(f"\n{folder.name}::{name}")
        for line in [*declaration(page), *implementations(page)]:
            print(f"    {line}")


main(Path(sys.argv[1]))
