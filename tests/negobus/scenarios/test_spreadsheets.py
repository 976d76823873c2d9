import csv
import datetime
import io
import zipfile

import openpyxl
import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS

from negobus.errors import InputError
from negobus.scenarios import EXAMPLES, load_own_side, load_scenario, load_scenarios
from negobus_schemas.scenario import Additive, DiscreteIssue, Profile, Scenario, Table

CLEAN = """\
issue,option,Café,Roaster
Beans,house,1200,-300
,single origin,2500.5,0
Months,6,0,40
,12,-75,900
no deal,,1000,250
"""


def expected(unit="points"):
    def profile(name, beans, months, reservation):
        return Profile(name, Additive((Table(1.0, beans), Table(1.0, months))), reservation)

    issues = DiscreteIssue("Beans", ("house", "single origin")), DiscreteIssue("Months", (6, 12))
    sides = profile("Café", (1200, 2500.5), (0, -75), 1000), profile("Roaster", (-300, 0), (40, 900), 250)
    return Scenario("case", issues, sides, unit=unit)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "case.csv").write_bytes(text.encode(encoding))
        return load_scenario(tmp_path / "case.csv", seats=None)

    return read


def workbook(text=CLEAN):
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(text)):
        book.active.append([float(cell) if cell[-1:].isdigit() else cell or None for cell in row])
    return book, book.active


@pytest.fixture
def saved(tmp_path):
    def saved(book, *replacements):
        book.save(plain := io.BytesIO())
        with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "case.xlsx", "w") as new:
            for name in old.namelist():
                data = old.read(name)
                for before, after in replacements:
                    data = data.replace(before, after)
                new.writestr(name, data, zipfile.ZIP_DEFLATED)
        return load_scenario(tmp_path / "case.xlsx")

    return saved


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_encodings_and_delimiters_give_one_scenario(read, encoding, delimiter):
    assert read(CLEAN.replace(",", delimiter).replace("\n", "\r\n"), encoding) == expected()


KEPT = {
    "title, gaps, totals and notes": """\
"Coffee, a case";;;
;;;
;Issue;Option;Café;;Roaster;Total;Notes;;Best
;Beans;house;1.200,00 €;;(300 €);900;ask first;;3400
;;single  origin ;2 500,50 €;;- €;2500,5
;;Subtotal;3700,5;;-300
;;;
;Months;6;0;;40;40;2024
;;12;−75 €;;€900;825
;Maximum;;2500,5;;900
;No-deal;walk away;1.000;;250,-

;Source:;the spring course
""",
    "issues on rows of their own, under a header of two rows": """\
Issue,Option,Pay-off (€),
,,Café,Roaster
Beans,,,
,house,"1,200",-300
,single origin,"2,500.50",0
,Total,3700.5,-300
Issue,Option,Pay-off (€),
Months,,,
,6,0,40
,12,75-,+900
,No deal,1e3,250
""",
    "other orders": """\
#,Café (EUR),OPTION,ISSUE,Roaster (EUR)
1,1000,,BATNA,250
2,1200,house,Beans,-300
3,0,6,Months,40
4,2500.5,single origin,beans,0
5,-75,12,Months,900
6,3625.5,,,640
""",
}


@pytest.mark.parametrize("name", KEPT)
def test_a_case_as_people_keep_it(read, name):
    assert read(KEPT[name]) == expected("€")


@pytest.mark.parametrize(
    ("delimiter", "one", "other", "value", "unit"),
    [
        (";", "1.200", "2,5", 1200, "points"),
        (";", "1.200", "2.5", 1.2, "points"),
        (";", "1,200", "1.000.000", 1.2, "points"),
        (";", "1.200 €", "3", 1200, "€"),
        ("\t", "($1,200)", "3", -1200, "$"),
        (",", "0.125", "3", 0.125, "points"),
        (";", "₹1,20,000", "3", 120000, "₹"),
        (";", "CHF 1'200.50", "3", 1200.5, "CHF"),
        (";", "12 pts", "3", 12, "points"),
    ],
)
def test_numbers(read, delimiter, one, other, value, unit):
    case = read(f"issue|option|a|b\nx|y|{one}|{other}".replace("|", delimiter))
    assert (case.profiles[0].utility.terms[0].scores, case.unit) == ((value,), unit)


def test_a_number_that_only_the_delimiter_settles_is_announced(read, caplog):
    assert read('issue,option,a,b\nx,y,"1,200",3').profiles[0].utility.terms[0].scores == (1200,)
    assert "cell C2: '1,200' is read as 1200" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("issue;option;a;b\nx;y;1.200;3", "cell C2: '1.200' may mean 1200 or 1.2"),
        ("issue,option,a,b\nx,y,1.200,3", "cell C2: '1.200' may mean"),
        ("issue;option;a;b\nx;y;1,200;3,5\n;z;2.5;1", "cell C2: '1,200' may mean"),
        ("issue;option;a;b\nx;y;$1;€3", "cell D2: it is in €, but cell C2 is in $"),
        (CLEAN.replace("1200", "1,200"), "cell E2: the row has more cells than the header"),
        (CLEAN.replace("1200", "12k"), "cell C2: '12k' is not a number"),
        (CLEAN.replace("1200", "1.2.3"), "cell C2: '1.2.3' is not a number"),
        (CLEAN.replace("1200", "1e99"), "cell C2: it must be a number within"),
        (CLEAN.replace("1200", ""), "cell C2: it is empty"),
        (CLEAN.replace("-75,900", ","), "cell C5: it is empty"),
        (CLEAN.replace("Beans", ""), "cell A2: it is empty, and there is no issue above"),
        (CLEAN.replace("single origin", ""), "cell B3: it is empty, but its row has numbers"),
        (CLEAN.replace("no deal", "Alternative"), "write 'no deal' in cell A6"),
        (CLEAN.replace("single origin", "house"), "cell B3: its issue already has the option 'house'"),
        (CLEAN.replace(",single", "check this\n,single"), "cell A3: 'check this' may be a note"),
        (CLEAN.replace(",single", ',"single'), "line 3: a quotation mark is opened"),
        (CLEAN.replace(",6,", ",2-Jan,").replace(",12,", ",13-24,"), "cell B4: '2-Jan' may be a date"),
        (CLEAN.replace("Roaster", "Café"), "cell D1: two columns are headed"),
        (CLEAN.replace("Roaster", ""), "cell D1: this column of numbers has no heading"),
        (CLEAN.replace("Roaster", "Weight"), "cell D1: weights are not read"),
        (CLEAN.replace("1000,250", ","), "cell C6: it is empty"),
        (CLEAN.replace("Months,6", "Max months,"), "cell A5: it is empty, and there is no issue above"),
        (CLEAN + "no deal,,1,1", "cell A7: row 6 has already said"),
        (CLEAN + "issue,option,Roaster,Café", "cell C7: a second table begins"),
        (CLEAN.replace("option", "level"), "From cell A1 it has 'issue', 'level'"),
        pytest.param(CLEAN + "x,y,1,2\n" * 1_100_000, "the limit is 8,388,608", id="huge"),
    ],
)
def test_a_mistake_is_named_by_its_cell(read, text, message):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert message in str(refusal.value)


def test_an_issue_without_pay_offs_below_the_table_is_announced(read, caplog):
    assert read(CLEAN + "Quorum,2,,\nSource:,the spring course,,\n") == expected()
    assert "cell A7: 'Quorum' is passed over" in caplog.text and "Source" not in caplog.text


def test_labels_that_look_like_totals_are_kept(read):
    case = read(CLEAN.replace("Months", "Total").replace("Roaster", "Max"))
    assert (case.issues[1], case.profiles[1].name) == (DiscreteIssue("Total", (6, 12)), "Max")
    assert read(CLEAN.replace("single origin", "Total")).issues[0].values == ("house", "Total")


def test_an_issue_or_no_deal_may_be_typed_in_other_ways(read):
    assert read(CLEAN.replace(",single", "BEANS.,single").replace("no deal,", "BATNA,stay put")) == expected()


def test_a_workbook_with_merges_formulas_formats_and_other_sheets(saved):
    book, sheet = workbook("Coffee\n\n" + CLEAN)
    for cells in ("A1:D1", "A4:A5", "A8:B8"):
        sheet.merge_cells(cells)
    sheet["C4"] = "=600*2"
    sheet["D4"].number_format = "#,##0.00\\ [$€-407];[Red]\\(#,##0.00\\)"
    sheet["XFD900"].number_format = "0.0"
    book.create_sheet("Read me", 0).append(["Hand out one sheet to each side"])
    handout = book.create_sheet("Café")
    handout.append(["issue", "option", "Café"])
    handout.append(["Beans", "house", 1200])
    with pytest.raises(InputError, match="sheet 'Sheet': cell C4: its formula has no saved result"):
        saved(book)
    results = [
        (b"</f>" + empty, b"</f><v>1200.0000000000002</v>") for empty in (b"<v />", b"<v/>", b"<v></v>")
    ]
    assert saved(book, *results) == expected("€")


@pytest.mark.parametrize("built_in", [5, 8, 42, 44])
def test_excels_own_currency_formats_give_the_unit(saved, built_in):
    book, sheet = workbook()
    sheet["C2"].number_format = BUILTIN_FORMATS[built_in]
    assert saved(book) == expected("$")


def test_a_merged_number_counts_for_each_of_its_cells(saved):
    book, sheet = workbook()
    sheet.merge_cells("C6:D6")
    assert [profile.reservation for profile in saved(book).profiles] == [1000, 1000]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.07, "0%", "7%"),
        (50000, '"$"#,##0', "$50,000"),
        (50000, '"$"0,"k"', "$50k"),
        (5, '0 "days"', "5 days"),
        (datetime.date(2027, 6, 1), "mm-dd-yy", "2027-06-01"),
        (datetime.date(2027, 6, 1), "mmmm d", "June 1"),
        (datetime.time(9, 30), "h:mm", "9:30"),
    ],
)
def test_an_option_is_what_excel_shows(saved, value, number_format, shown):
    book, sheet = workbook()
    sheet["B2"], sheet["B2"].number_format = value, number_format
    assert saved(book).issues[0].values == (shown, "single origin")


def test_a_date_that_excel_made_is_refused(saved):
    book, sheet = workbook()
    sheet["B4"], sheet["B4"].number_format = datetime.date(2027, 1, 2), "d-mmm"
    with pytest.raises(InputError, match="cell B4: Excel shows this as the date 2-Jan"):
        saved(book)


def test_of_two_different_cases_one_must_be_hidden(saved):
    book, sheet = workbook()
    other = book.copy_worksheet(sheet)
    other["C2"] = 1
    with pytest.raises(InputError, match="'Sheet', 'Sheet Copy' hold different cases"):
        saved(book)
    other.sheet_state = "hidden"
    assert saved(book) == expected()


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (b"<sheetData>", b"<sheetData>" + b" " * 9_000_000, "bytes in it when unpacked"),
        (b'ref="C6:D6"', b'ref="C6:XFD1048576"', "counting the empty ones"),
        (b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "is damaged"),
        (b"</sheetData>", b"", "is damaged"),
    ],
    ids=["zip bomb", "vast merge", "entities", "cut"],
)
def test_a_workbook_that_would_fill_memory_or_is_damaged_is_refused(saved, before, after, message):
    book, sheet = workbook()
    sheet.merge_cells("C6:D6")
    with pytest.raises(InputError, match=message):
        saved(book, (before, after))


def test_stray_spreadsheets_change_nothing(tmp_path, caplog):
    for folder in ("", "job", "marked"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "results.csv").write_text("agent,scenario,utility\na,b,1\n")
        (tmp_path / folder / "marks.xlsx").write_text("not a workbook")
    (tmp_path / "job/scenario.toml").write_bytes((EXAMPLES / "job_offer/scenario.toml").read_bytes())
    (tmp_path / "job/scenario.csv").write_text(CLEAN, "utf-8")
    job = load_scenario(tmp_path / "job")
    assert job.issues == load_scenario("job_offer").issues
    assert load_scenarios(tmp_path) == [job] == [load_scenario(tmp_path / "job", "scenario")]
    assert not caplog.text


def test_each_spreadsheet_in_a_folder_is_a_scenario(tmp_path, caplog):
    (tmp_path / "one").mkdir()
    for name in ("a.csv", "b.CSV", "one/case.csv", "~$a.xlsx"):
        (tmp_path / name).write_text(CLEAN, "utf-8")
    (tmp_path / "c.csv").write_text(CLEAN.replace("issue", "isue"), "utf-8")
    assert [scenario.name for scenario in load_scenarios(tmp_path)] == ["a", "b", "one"]
    assert caplog.text.count("passed over") == 1
    swapped = load_scenario(tmp_path / "one", profiles=["Roaster", "Café"])
    assert swapped.profiles == expected().profiles[::-1]


def test_a_firms_own_sheet_has_one_role_which_is_enough_for_a_private_seat_but_not_for_a_case(tmp_path, read):
    own = "Our margins;;;\n\nIssue;Option;Mill;Notes\nPrice;480;900 €;\n;400;-1,5 €;floor\nNo deal;;250 €;\n"
    with pytest.raises(InputError, match="each of two roles or more, and has only 'Mill'"):
        read(own)
    side = load_own_side(tmp_path / "case.csv")
    assert side == load_own_side(f"{tmp_path / 'case.csv'}:Mill")
    assert (side.issues, side.unit) == ((DiscreteIssue("Price", (480, 400)),), "€")
    assert side.profiles == (Profile("Mill", Additive((Table(1.0, (900, -1.5)),)), 250),)


def test_a_private_seat_does_not_guess_among_sheets_with_one_role_each(tmp_path):
    book, _ = workbook("issue,option,Mill\nPrice,480,900\n,400,0")
    other = book.create_sheet("Bakery")
    for row in (["issue", "option", "Bakery"], ["Price", 480, 0], [None, 400, 900]):
        other.append(row)
    book.save(tmp_path / "case.xlsx")
    with pytest.raises(InputError, match="hold different cases"):
        load_own_side(tmp_path / "case.xlsx")
