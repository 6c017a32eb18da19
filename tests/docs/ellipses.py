"""Quoted text, in which a line `...` stands for any lines, and ` ...` at the end of a line for the rest of it.

A modelled time or count of cycles need only be near, since it includes the scalar instructions that this machine's
C++ compiler chose for a kernel.
"""

import math
import re
from difflib import SequenceMatcher

GAP, REST = "...", " ..."
CYCLES = re.compile(r'(?<="cycles": )\d+|\d[\d,]*(?= modelled cycles)|(?<=modelled time: )[\d.]+')
NEAR = 0.05
ALIKE = 0.5  # how like a real line a stale one must be to count as a quotation of it


def is_gap(line):
    return line.strip() == GAP


def line_matches(quoted, real):
    said, found = CYCLES.search(quoted), CYCLES.search(real)
    if said and found and math.isclose(*(float(each[0].replace(",", "")) for each in (said, found)), rel_tol=NEAR):
        real = CYCLES.sub(said[0], real, count=1)
    return real.startswith(quoted.removesuffix(REST)) if quoted.endswith(REST) else real == quoted


def matches(quoted, real):
    reached = {0}  # how many real lines the quoted ones so far may have covered
    for line in quoted:
        if is_gap(line):
            reached = set(range(min(reached), len(real) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(real) and line_matches(line, real[at])}
        if not reached:
            return False
    return len(real) in reached


def is_excerpt(part, whole):
    """Whether one text appears in another, indentation aside."""
    quoted, real = ([line.strip() for line in text.splitlines()] for text in (part, whole))
    return matches([GAP, *quoted, GAP], real)


def requote_line(quoted, real):
    """The real line, cut after as many words as the quoted one was."""
    if line_matches(quoted, real):
        return quoted
    words, count = list(re.finditer(r"\S+", real)), len(quoted.split()) - 1
    return real[: words[count - 1].end()] + REST if quoted.endswith(REST) and count < len(words) else real


def likeness(quoted, real):
    if is_gap(quoted):
        return 0
    if line_matches(quoted, real):
        return 2
    ratio = SequenceMatcher(None, quoted.split(), requote_line(quoted, real).split()).ratio()
    return ratio if ratio >= ALIKE else 0


def alignment(quoted, real):
    """Pairs of a quoted line's index and a real line's, in order, that are as alike as can be."""
    best = [(0, ())] * (len(real) + 1)  # the score and pairs for the quoted lines so far and each count of real ones
    for i, line in enumerate(quoted):
        above, best = best, [(0, ())]
        for j, other in enumerate(real):
            choices = [best[j], above[j + 1]]
            if score := likeness(line, other):
                choices.append((above[j][0] + score, (*above[j][1], (i, j))))
            best.append(max(choices, key=lambda choice: choice[0]))
    return best[-1][1]


def requote(quoted, real):
    """A quotation that matches the real lines, and leaves out what the old one left out."""
    if matches(quoted, real):
        return list(quoted)

    def between(old, new):
        return [line for line in old if is_gap(line)][:1] or new

    lines, next_quoted, next_real = [], 0, 0
    for i, j in alignment(quoted, real):
        lines += [*between(quoted[next_quoted:i], real[next_real:j]), requote_line(quoted[i], real[j])]
        next_quoted, next_real = i + 1, j + 1
    return [*lines, *between(quoted[next_quoted:], real[next_real:])]
