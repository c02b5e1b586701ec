"""The programming languages that Rolltop can parse: which one a path is in, its syntax tree, and its outline.

Tree-sitter and each grammar are loaded on first use. Parsing takes milliseconds, so call it from a worker thread.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from rolltop.core.record import Record
from rolltop.core.text import one_line

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Tree

MARKDOWN = "markdown"  # it has an outline, and no grammar
LONGEST_SIGNATURE = 240
_COMMENTS = ("# ", "#: ", "// ")


class Definition(Record, frozen=True):
    """A function, type, top-level variable, test or Markdown section. Lines count from 1, and both ends are included.

    `first_line` takes in decorators. `signature` is the text before the body, on one line; it starts at `line`.
    `depth` counts the definitions around it.
    """

    name: str
    signature: str
    line: int
    first_line: int
    last_line: int
    depth: int
    is_variable: bool = False


class Grammar(Record, frozen=True):
    """A grammar's package, and its node types: `scopes` hold other definitions, and `variables` count at the top."""

    package: str
    suffixes: str
    definitions: str
    scopes: str = ""
    variables: str = ""
    loader: str = "language"


_SCRIPT = (
    "function_declaration generator_function_declaration function_signature method_definition method_signature"
    " abstract_method_signature type_alias_declaration enum_declaration",
    "class_declaration abstract_class_declaration interface_declaration internal_module",
    "variable_declarator",
)
_C = "function_definition type_definition enum_specifier preproc_function_def"
_C_SCOPES = "struct_specifier union_specifier"
GRAMMARS = {
    "python": Grammar("tree_sitter_python", "py pyi pyw", "function_definition", "class_definition", "assignment"),
    "javascript": Grammar("tree_sitter_javascript", "js jsx mjs cjs", *_SCRIPT),
    "typescript": Grammar("tree_sitter_typescript", "ts mts cts", *_SCRIPT, loader="language_typescript"),
    "tsx": Grammar("tree_sitter_typescript", "tsx", *_SCRIPT, loader="language_tsx"),
    "go": Grammar(
        "tree_sitter_go",
        "go",
        "function_declaration method_declaration type_spec type_alias",
        "",
        "const_spec var_spec",
    ),
    "rust": Grammar(
        "tree_sitter_rust",
        "rs",
        "function_item function_signature_item struct_item enum_item union_item type_item macro_definition",
        "impl_item trait_item mod_item",
        "const_item static_item",
    ),
    "java": Grammar(
        "tree_sitter_java",
        "java",
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration",
    ),
    "c": Grammar("tree_sitter_c", "c", _C, _C_SCOPES, "declaration preproc_def"),
    # A header may be in either language, and the grammar of C++ reads nearly all C.
    "cpp": Grammar(
        "tree_sitter_cpp",
        "cc cpp cxx h hh hpp hxx",
        f"{_C} alias_declaration function_declarator",
        f"{_C_SCOPES} class_specifier namespace_definition",
        "declaration preproc_def",
    ),
    "shell": Grammar("tree_sitter_bash", "sh bash", "function_definition", "", "variable_assignment"),
}
_BY_SUFFIX = {suffix: name for name, grammar in GRAMMARS.items() for suffix in grammar.suffixes.split()}
_BY_SUFFIX |= dict.fromkeys(("md", "mdx", "markdown"), MARKDOWN)
# Nodes that only wrap a definition, which then starts where they do.
_WRAPPER_TYPES = (
    "decorated_definition export_statement expression_statement lexical_declaration variable_declaration"
    " template_declaration ambient_declaration declaration_command type_declaration const_declaration var_declaration"
    " var_spec_list field_declaration"
)
_WRAPPERS = frozenset(_WRAPPER_TYPES.split())
# Nodes inside which a variable is still at the top of its file.
_TRANSPARENT = _WRAPPERS | {"preproc_ifdef", "preproc_if", "preproc_else", "linkage_specification", "declaration_list"}
_TEST_CALL = re.compile(rb"(describe|suite|it|test)(?:\.\w+)?\(\s*(['\"`])(.*?)\2")
_BROKEN_LIST = re.compile(r"(\()\r?\n\s*|,?\r?\n\s*(\))")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")


def language_of(path: str) -> str | None:
    """A key of `GRAMMARS`, or `MARKDOWN`, by the path's suffix."""
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None


def parse(text: str, language: str) -> "Tree":
    """Parses text in one of `GRAMMARS`. What is not valid becomes error nodes. Offsets are in bytes of UTF-8."""
    from tree_sitter import Parser

    return Parser(_load(language)).parse(text.encode(errors="replace"))


@lru_cache(maxsize=64)
def outline(text: str, language: str) -> tuple[Definition, ...]:
    """The definitions in a file, or in a part of one, in order. Those inside a function are left out."""
    if language == MARKDOWN:
        return _sections(text.removesuffix("\n").split("\n"))
    return tuple(_definitions(parse(text, language).root_node, text.encode(errors="replace"), GRAMMARS[language]))


@cache
def _load(language: str) -> "Language":
    from tree_sitter import Language

    grammar = GRAMMARS[language]
    return Language(getattr(import_module(grammar.package), grammar.loader)())


def _definitions(root: "Node", source: bytes, grammar: Grammar) -> Iterator[Definition]:
    leaves, scopes, variables = (
        set(types.split()) for types in (grammar.definitions, grammar.scopes, grammar.variables)
    )
    waiting = [(node, node, 0, True) for node in reversed(root.named_children)]
    while waiting:
        node, outer, depth, at_top = waiting.pop()
        kind = node.type
        test = _TEST_CALL.match(source, node.start_byte) if kind == "call_expression" else None
        if kind.endswith("_specifier") and not node.child_by_field_name("body"):
            continue  # `struct point p` only uses the type
        if test or kind in leaves or _assigned_function(node) or kind in scopes or (at_top and kind in variables):
            name = test[3].decode(errors="replace") if test else _name(node)
            yield _definition(node, outer, source, depth, name, kind in variables)
            if kind in scopes or (test and test[1] in (b"describe", b"suite")):
                waiting += ((child, child, depth + 1, False) for child in reversed(node.named_children))
        elif kind in _WRAPPERS or node.start_point[0] < node.end_point[0] or kind.endswith(("body", "list")):
            # Each member of a group, such as Go's `const (...)`, starts by itself.
            wraps = kind in _WRAPPERS and all(child.type != "(" for child in node.children)
            top = at_top and kind in _TRANSPARENT
            waiting += ((child, outer if wraps else child, depth, top) for child in reversed(node.named_children))


def _definition(node: "Node", outer: "Node", source: bytes, depth: int, name: str, is_variable: bool) -> Definition:
    # The signature starts after any decorators or annotations, at the start of the line that names it.
    named = node.child_by_field_name("name") or node
    start = source.rfind(b"\n", max(0, named.start_byte - LONGEST_SIGNATURE), named.start_byte) + 1
    start = max(start, outer.start_byte)
    body = (_assigned_function(node) or node.child_by_field_name("value") or node).child_by_field_name("body")
    end = body.start_byte if body and body.start_byte > start else node.end_byte
    header = source[start : min(end, start + LONGEST_SIGNATURE * 8)].decode(errors="replace")
    is_broken = any(child.is_error and child.start_byte < end for child in node.children)
    if is_broken or (not body and not node.type.endswith("signature")):
        header = header.partition("\n")[0]
    header = "\n".join(line for line in header.split("\n") if not line.lstrip().startswith(_COMMENTS)) or header
    row, column = node.end_point
    signature = one_line(_BROKEN_LIST.sub(r"\1\2", header), LONGEST_SIGNATURE)
    line, first_line = named.start_point[0] + 1, outer.start_point[0] + 1
    return Definition(name, signature, line, first_line, row + bool(column), depth, is_variable)


def _assigned_function(node: "Node") -> "Node | None":
    """JavaScript also defines by assignment, as in `Cart.prototype.add = function` or `exports.add = () =>`."""
    right = node.child_by_field_name("right") if node.type == "assignment_expression" else None
    return right if right and right.type in ("function_expression", "generator_function", "arrow_function") else None


def _name(node: "Node") -> str:
    """C nests a name in declarators, and Rust's `impl` has only a type."""
    while inner := next(filter(None, map(node.child_by_field_name, ("name", "declarator", "left", "type"))), None):
        node = inner
    return one_line((node.text or b"").decode(errors="replace"), LONGEST_SIGNATURE)


def _open_fence(lines: list[str]) -> str:
    """The fence of the code block in which a part of a file starts, if any. Only an opening one names a language."""
    fences = [(found[1], line[found.end() :].strip()) for line in lines if (found := _FENCE.match(line))]
    bare = next((count for count, (_, language) in enumerate(fences) if language), 0)
    return fences[0][0] if bare % 2 and all(fence == fences[0][0] for fence, _ in fences[: bare + 1]) else ""


def _sections(lines: list[str]) -> tuple[Definition, ...]:
    headings, fence = [], _open_fence(lines)
    for number, line in enumerate(lines, 1):
        if found := _FENCE.match(line):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        elif not fence and (found := _HEADING.match(line)):
            headings.append((number, len(found[1]), found[2].strip(), one_line(line, LONGEST_SIGNATURE)))
    sections, next_at = [], [len(lines) + 1] * 7  # by level: where the next heading of that level or a higher one is
    for number, level, name, signature in reversed(headings):
        sections.append(Definition(name, signature, number, number, next_at[level] - 1, level - 1))
        next_at[level:] = [number] * (7 - level)
    return tuple(reversed(sections))
