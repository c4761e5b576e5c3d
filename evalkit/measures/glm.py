"""NIST's global mapping rules, applied as SCTK's `csrfilt.sh -dh` applies them.

That script needs Perl, and conda-forge's SCTK leaves it out. The tests compare the two.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit.errors import refuse_problems
from evalkit.storage.digests import digest
from evalkit.storage.files import read_text

_SECTION = re.compile(r';;\s*INPUT_DEPENDENT_APPLICATION\s*=\s*"([^"]*)"', re.IGNORECASE)
_SWITCH = re.compile(r"\*\s*(copy_no_hit|case_sensitive)\W+(\w)", re.IGNORECASE)
_DESCRIPTION = re.compile(r"\*\s*(name|desc|format|max_nrules)", re.IGNORECASE)
_CONTEXT = re.compile(r'/(\s*\[[^\]]*\]\s*|[^/_\[\]]*)_[^\s\["]*(.*)')
_ALTERNATIVES = re.compile(r'\{.*\}|\[.*\]|".*"')
_INNER_HYPHEN = re.compile(r"([^( ])-(?=[^) ])")
_OPTIONAL = re.compile(r"\(([^()]*)\)")


@dataclass(frozen=True, slots=True)
class Rule:
    """`source => target / before __ after`"""

    source: str
    target: str
    before: str = ""
    after: str = ""


class Rewriter:
    """At each place in the text, the first rule that matches is applied."""

    def __init__(self, rules: Sequence[Rule] = (), keep_unmatched: bool = True) -> None:
        self._keep_unmatched = keep_unmatched
        self._key_length = min((len(rule.source + rule.after) for rule in rules), default=1)
        self._rules: dict[str, list[tuple[str, Rule]]] = defaultdict(list)
        for rule in rules:
            ahead = rule.source + rule.after
            self._rules[ahead[: self._key_length]].append((ahead, rule))

    def __call__(self, text: str) -> str:
        """The text in upper case, rewritten, split at hyphens, each optional word in its own parentheses."""
        spaced = f" {unicodedata.normalize('NFC', text).upper()} ".replace("(", "( ").replace(")", " )")
        split = _INNER_HYPHEN.sub(r"\1 ", self._apply_rules(spaced))
        marked = _OPTIONAL.sub(lambda match: " ".join(f"({word})" for word in match[1].split()), split)
        return " ".join(marked.split())

    def _apply_rules(self, text: str) -> str:
        pieces, at = [], 0
        while at < len(text):
            for ahead, rule in self._rules.get(text[at : at + self._key_length], ()):
                if text.startswith(ahead, at) and text.endswith(rule.before, 0, at):
                    pieces.append(rule.target)
                    at += len(rule.source)
                    break
            else:
                pieces.append(text[at] * self._keep_unmatched)
                at += 1
        return "".join(pieces)


@dataclass(frozen=True)
class Glm:
    """Without arguments: no rules, but case and hyphens are treated the same."""

    reference: Rewriter = field(default_factory=Rewriter)
    hypothesis: Rewriter = field(default_factory=Rewriter)
    name: str = "no GLM"
    """What results call it: the file's name and a digest of its rules, which tells one edit from another."""
    words: frozenset[str] = frozenset()
    """Those that its rules look for, in upper case."""


def read_glm(path: Path) -> Glm:
    rules: list[tuple[Rule, re.Pattern[str]]] = []
    switches = {"copy_no_hit": True, "case_sensitive": True}
    inputs = re.compile("")
    problems = []
    for number, line in enumerate(read_text(path).replace("\N{NO-BREAK SPACE}", " ").split("\n"), 1):
        line = unicodedata.normalize("NFC", line).strip()
        try:
            if section := _SECTION.match(line):
                inputs = re.compile(section[1], re.IGNORECASE)
            elif switch := _SWITCH.match(line):
                switches[switch[1].lower()] = switch[2].upper() in "TY"
            elif line.startswith("*"):
                if not _DESCRIPTION.match(line):
                    raise ValueError(f"{line[:60]!r} is not a setting that a GLM can have")
            elif line and not line.startswith(";;"):
                rules.append((_rule(line.partition(";;")[0], switches["case_sensitive"]), inputs))
        except (ValueError, re.error) as error:
            problems.append(f"line {number}: {error}")
    refuse_problems(path, problems or ([] if rules else ["It has no rules."]))

    def rewriter(*names: str) -> Rewriter:
        chosen = [rule for rule, inputs in rules if any(map(inputs.search, names))]
        return Rewriter(chosen, switches["copy_no_hit"])

    content = digest([(rule, inputs.pattern) for rule, inputs in rules], switches["copy_no_hit"])
    words = frozenset(word for rule, _ in rules for word in rule.source.upper().split())
    return Glm(rewriter("stm", "ref"), rewriter("ctm", "hyp"), f"{path.name} {content[:6]}", words)


def _rule(line: str, case_sensitive: bool) -> Rule:
    source, arrow, target = line.partition("=>")
    before = after = ""
    if context := _CONTEXT.search(target):
        target, before, after = target[: context.start()], context[1], context[2]
    if not arrow or not _unquote(source):
        raise ValueError(f"expected a rule 'A => B / C __ D' or a ';;' comment, found {line[:60]!r}")
    if line.count("[") != line.count("]") or target.count("{") != target.count("}"):
        raise ValueError(f"a bracket or brace has no partner in {line[:60]!r}")
    if "/" in _ALTERNATIVES.sub("", target):
        raise ValueError(f"expected a context '/ C __ D' after the slash in {line[:60]!r}")
    if not case_sensitive:
        source, before, after = source.upper(), before.upper(), after.upper()
    return Rule(*map(_unquote, (source, target, before, after)))


def _unquote(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] + text[-1:] in ("[]", '""') else text
