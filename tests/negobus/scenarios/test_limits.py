"""Files past a limit, and files that try to do more than describe a scenario."""

import pytest

from negobus.files import MAX_FILE_BYTES
from tests.scenario_files import (
    FRUIT,
    TOML,
    fruit_xml,
    json_files,
    refused,
    write,
    xml_files,
    xml_issue,
    yaml_files,
)

DEEP = 100_000
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60))


@pytest.mark.parametrize("files", FRUIT)
def test_a_file_past_the_size_limit(tmp_path, files):
    name = list(files())[-1]
    write(tmp_path, files() | {name: b" " * (MAX_FILE_BYTES + 1)})
    assert f"{name}: there are 8,388,609 bytes in the file, and the limit is 8,388,608" in refused(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", "<utility_space>" + "<objective>" * DEEP),
        ("a.json", "[" * DEEP),
        ("a.json", "[" * 33 + "]" * 33),
        ("a.yml", "[" * DEEP),
        ("a.yml", "- " * DEEP),
        ("scenario.toml", "a = " + "[" * DEEP),
        ("scenario.toml", "a = " + "[" * 33 + "]" * 33),
        ("scenario.toml", "a." * DEEP + "a = 1"),
        ("scenario.toml", "a = {" + '"a b" . ' * DEEP + "a = 1}"),
    ],
    ids=lambda text: text[:20],
)
def test_deep_nesting(tmp_path, name, text):
    files = fruit_xml() if name == "a.xml" else {}
    assert f"{name}: it is nested more than 32 levels deep" in refused(write(tmp_path, files | {name: text}))


@pytest.mark.parametrize("text", [BOMB, MERGE_BOMB])
def test_aliases_never_expand_without_bound(tmp_path, text):
    assert "with its aliases expanded it has over 500,000 entries" in refused(
        write(tmp_path, {"a.yml": text})
    )


@pytest.mark.parametrize(
    ("name", "piece", "count", "cause"),
    [
        ("scenario.toml", "[k" + ".a" * 28 + "]\n", 4_000, "over 100,000 tables"),
        ("scenario.toml", "k" + ".a" * 28 + " = 1\n", 4_000, "over 100,000 tables"),
        ("scenario.toml", "[k]\n", 100_001, "over 100,000 tables"),
        ("scenario.toml", "k=1\n", 500_001, "1,000,002 entries"),
        ("scenario.toml", "k=1,,", 250_001, "1,000,004 entries"),
        ("scenario.toml", "1", 100_000, "too many digits"),
        ("a.json", "[]", 300_001, "300,001 opening brackets"),
        ("a.xml", "<a/>", 150_001, "opening tags, and the limit is 150,000"),
        ("a.xml", "=" * 99 + "<a/>", 7_100, "attributes, and the limit is 700,000"),
        ("a.xml", "&", 500_001, "500,001 ampersands"),
        ("a.xml", " b", 100_001, "over 200,000 characters"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_would_be_slow_to_parse_is_refused_unparsed(tmp_path, name, piece, count, cause):
    files = (
        fruit_xml() | {name: "<utility_space>" + piece * count} if name == "a.xml" else {name: piece * count}
    )
    assert cause in refused(write(tmp_path, files))


def test_an_alias_cannot_hold_itself(tmp_path):
    assert "the alias 'a' names nothing" in refused(write(tmp_path, {"a.yml": "&a [*a]"}))


def test_yaml_never_runs_code(tmp_path):
    made = tmp_path / "made"
    tagged = f"type: AffineUtilityFunction\nbias: !!python/object/apply:os.mkdir ['{made}']"
    issues = "[{type: ContiguousIssue, values: [0, 1]}]"
    assert "line 2: the tag 'tag:yaml.org,2002:python/object" in refused(
        write(tmp_path, yaml_files(issues, tagged))
    )
    assert "issues of type 'mkdir' are not read" in refused(
        write(tmp_path, yaml_files(f"[{{type: os.mkdir, path: '{made}'}}]", "type: AffineUtilityFunction"))
    )
    assert not made.exists()


def test_xml_never_expands_an_entity_or_reads_another_file(tmp_path):
    secret = write(tmp_path, {"secret.txt": "hidden"}) / "secret.txt"
    head = f'<!DOCTYPE x [\n<!ENTITY e SYSTEM "{secret.as_uri()}">\n]>'
    message = refused(write(tmp_path, {name: head + text for name, text in fruit_xml("&e;").items()}))
    assert "it declares an entity" in message and "hidden" not in message


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            xml_files("".join(xml_issue("a", index=i) for i in range(201)), ""),
            "201 issues, and the limit is 200",
        ),
        (
            json_files({str(i): {"values": ["a"]} for i in range(201)}, {}, {}),
            "201 issues, and the limit is 200",
        ),
        (json_files({"n": {"values": ["a"] * 100_001}}, {}, {}), "100,001 values, and the limit is 100,000"),
        (json_files({"n": {"range": [0, 1, 1e-12]}}, {}, {}), "values, and the limit is 100,000"),
        (
            yaml_files(
                "[{type: ContiguousIssue, values: [0, 1000000000000, 2]}]", "type: AffineUtilityFunction"
            ),
            "values, and the limit is 100,000",
        ),
        ({"d.xml": "<a/>" * 500_001}, "500,001 tags, and the limit is 500,000"),
        (
            {"scenario.toml": "a = [" + "1," * 1_000_001 + "]"},
            "1,000,005 entries",
        ),
        (fruit_xml("x" * 501), "501 characters in 'xxx"),
        ({"scenario.toml": TOML.replace("[1, 5]", f"[1, {10**400}]")}, "must be a number within ±1e+15"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_too_many_issues_or_values(tmp_path, files, message):
    assert message in refused(write(tmp_path, files))
