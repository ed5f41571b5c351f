"""The faults that the mutation test plants. Each changes one place in one line of a variant."""

import itertools
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from driver import Application

# For each kind, patterns and what replaces them. They rely on the spaces around a binary operator.
FAULTS = {
    "bounds": [
        (r" < ", " <= "),
        (r" >= ", " > "),
        (r" > ", " >= "),
        (r" < ([\w.]+)(?=[;)]| &&| \?)", r" < \1 - 1"),
        (r"(for \(int \w+ = [^;]+);", r"\1 + 1;"),
        (r" && [\w +*]+ < [\w.]+(?=[;)]| \?)", ""),
        (r"\breturn;", ";"),
        (r"ceil_div\(([\w.]+), (\d+)\)", r"max(1, \1 / \2)"),
    ],
    "indices": [
        (r"(?<=[\w)])\]", " + 1]"),
        (r"(?<=[\w)])\]", " ^ 1]"),
        (r"\[([\w +]+)\]\[([\w +]+)\]", r"[\2][\1]"),
        (r"\[(\w+) \* (\w+) \+ (\w+)\]", r"[\3 * \2 + \1]"),
        (r"(Idx|Dim)\.x", r"\1.y"),
        (r"(Idx|Dim)\.y", r"\1.x"),
        (r"\bgridDim\b", "blockDim"),
    ],
    "operators": [
        (r" \+ ", " - "),
        (r" - ", " + "),
        (r" \* ", " + "),
        (r" / ", " * "),
        (r" \+= ", " = "),
        (r"(?<=\]) = ", " += "),
        (r" && ", " || "),
        (r" \|\| ", " && "),
        (r" == ", " != "),
        (r"\bmin\(", "max("),
        (r"\bfmaxf\(", "fminf("),
        (r"__shfl_(down|xor)_sync", "__shfl_up_sync"),
    ],
    "barriers": [
        (r"__sync(threads|warp)\(\);", ";"),
        (r"__syncthreads\(\);", "__syncwarp();"),
        (r"__syncthreads\(\);", "__threadfence_block();"),
        (r"__syncthreads\(\);", "if (threadIdx.x % 2 == 0) __syncthreads();"),
        (r"0xffffffff", "0x0000ffff"),
    ],
    "atomics": [
        (r"atomicAdd\(([^,]+), (.+)\);", r"*(\1) += \2;"),
        (r"atomicAdd\(([^,]+), (.+)\);", r"*(\1) = \2;"),
        (r"atomicAdd\(", "atomicAdd_block("),
        (r"atomicAdd\(", "atomicExch("),
        (r"atomicAdd\(", "atomicMax("),
    ],
    "types": [
        (r"\bdouble(?= \w+( =|\[))", "float"),
        (r"\b(float|double)(?= \w+( =|\[))", "int"),
        (r"\bint(?= \w+ =)", "unsigned char"),
        (r"\bint(?= \w+ =)", "short"),
        (r"\bunsigned(?= \w+ =)", "unsigned char"),
    ],
}


@dataclass(frozen=True)
class Mutant:
    application: Application
    variant: str
    kind: str
    # The variant, the number of the line that changed, and its new text.
    key: str
    text: str


def may_change(line: str, pattern: str) -> bool:
    """Of a plan only the grid is changed, as another guard is mostly no fault. Nor is a larger array."""
    if line.startswith("#"):
        return "ceil_div" in pattern
    return not (re.match(r"\s*(__shared__ )?(float|double|unsigned|Body) \w+\[", line) and "]" in pattern)


def mutants_of(application: Application, kind: str) -> Iterator[Mutant]:
    for variant, text in application.variants().items():
        lines = text.splitlines(keepends=True)
        for (at, line), (pattern, replacement) in itertools.product(enumerate(lines), FAULTS[kind]):
            for match in re.finditer(pattern, line) if may_change(line, pattern) else ():
                changed = line[: match.start()] + match.expand(replacement) + line[match.end() :]
                key = f"{variant}:{at + 1}: {changed.strip()}"
                yield Mutant(
                    application, variant, kind, key, "".join([*lines[:at], changed, *lines[at + 1 :]])
                )


def shuffled_mutants(applications: Sequence[Application], seed: int) -> list[Mutant]:
    """All mutants, with the kinds taking turns, so that any prefix holds as many of each as there are."""
    generator = random.Random(seed)
    kinds = [[mutant for each in applications for mutant in mutants_of(each, kind)] for kind in FAULTS]
    for mutants in kinds:
        generator.shuffle(mutants)
    return [mutant for turn in itertools.zip_longest(*kinds) for mutant in turn if mutant is not None]
