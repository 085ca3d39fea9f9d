"""Every message names settings in one grammar, so that Python users read working keywords."""

import ast
import pickle
from pathlib import Path

import pytest

import horsa
from horsa.cli.arguments import COMMANDS
from horsa.cli.main import main
from horsa.study.keywords import ARGUMENTS, BY_FLAG, MENTION, in_keywords, is_value

PACKAGE = Path(horsa.__file__).parent

#: Words that follow a flag and are not its value. A value belongs in `choices` or `words`.
PROSE = """
    a and another below cannot chooses counts does drops gives is leaves left names need needs of
    one or removed shares takes text that to
"""

#: Stands for what an f-string puts in.
FIELD = "Ω"


def messages():
    """Yield each string of the package that has a flag, but for docstrings and the command line."""
    for path in sorted(PACKAGE.rglob("*.py")):
        is_terminal = path.parent.name == "cli" or path.name == "terminal.py"
        if is_terminal or "--" not in (source := path.read_text(encoding="utf-8")):
            continue
        waiting = [ast.parse(source)]
        while waiting:
            match node := waiting.pop():
                case ast.Expr(value=ast.Constant()):
                    pass
                case ast.Constant(value=str(text)):
                    yield f"{path.name}:{node.lineno}", text
                case ast.JoinedStr(values=parts):
                    texts = (p.value if isinstance(p, ast.Constant) else FIELD for p in parts)
                    yield f"{path.name}:{node.lineno}", "".join(texts)
                    waiting += [part for part in parts if not isinstance(part, ast.Constant)]
                case _:
                    waiting += ast.iter_child_nodes(node)


def faults_in(message):
    for mention in MENTION.finditer(message):
        flag, words = mention["flag"], (mention["rest"] or "").split()
        if not flag or flag in ARGUMENTS or message[mention.end("flag") :].startswith(FIELD):
            continue
        if not (setting := BY_FLAG.get(flag)):
            yield f"there is no {flag}"
        elif not words or FIELD in mention[0] or words[0].isupper():  # a placeholder
            continue
        elif is_value(setting, words[0]):
            try:
                setting.checked(eval(f"dict({in_keywords(mention[0])})")[setting.name])
            except (horsa.InputError, SyntaxError, NameError):
                yield f"{flag} does not take {words[0]}"
        elif words[0] not in PROSE.split():
            yield f"{words[0]} is neither a value of {flag} nor in PROSE"


def test_every_message_names_real_settings_with_values_that_they_take():
    found = [(place, text) for place, text in messages() if "--" in text]

    assert len(found) > 100
    assert [f"{place}: {fault}" for place, text in found for fault in faults_in(text)] == []


@pytest.mark.parametrize(
    "message", ["--targets names it", "--skipped mising", "--sample 1", "--encoding latin"]
)
def test_a_message_outside_the_grammar_is_found(message):
    assert len(list(faults_in(message))) == 1


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("Try --encoding mac-roman.", 'Try encoding="mac-roman".'),
        ("--encoding is wrong", "`encoding` is wrong"),
        ("--pairs all or --pairs B1-B2,B3-B4", 'pairs=["all"] or pairs=["B1-B2", "B3-B4"]'),
        ("--sample K (--truncate cuts)", "sample=K (truncate=True cuts)"),
        ("--no-cache --seed 2", "cache=False seed=2"),
        ("--column word=ж --column text", "`columns` word=ж `columns` text"),
        ("--column word=ж --where a!=1,2", 'columns={"word": "ж"} where={"a!": "1,2"}'),
        ("--model B=tfidf --out DIR", "`models` B=tfidf `out` DIR"),
        ("the word '--seed', well--seed, --other", "the word '--seed', well--seed, --other"),
    ],
)
def test_flags_are_spelt_as_keywords(flags, keywords):
    assert in_keywords(flags) == keywords


def test_the_flags_of_arguments_are_those_of_the_command():
    assert set(ARGUMENTS) <= {*COMMANDS["run"].arguments, *COMMANDS["evaluate"].arguments}


def test_python_users_are_told_keywords_and_shell_users_flags(tmp_path, capsys):
    texts = ["One two.", "Three four.", "Five six."]
    (tmp_path / "text.txt").write_text("\n".join(texts))
    arguments = ["run", str(tmp_path / "text.txt"), "--model", "tfidf", "--target", "speed"]

    assert main([*arguments, "--out", str(tmp_path / "out")]) == 2
    with pytest.raises(horsa.InputError, match=r"`targets` names 'speed'.*`covariates`") as error:
        horsa.run(texts, {"T": "tfidf"}, targets="speed")
    with pytest.raises(horsa.InputError, match="`language` is 'x'"):
        horsa.read_corpus(texts, language="x")

    assert "--" not in str(error.value)
    assert "--target names 'speed'" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["read_corpus", "run"])
def test_a_public_function_can_go_to_another_process(name):
    assert pickle.loads(pickle.dumps(getattr(horsa, name))) is getattr(horsa, name)
