import gzip
import io
import json
import struct
import sys
import tracemalloc
from datetime import datetime, timedelta
from zipfile import ZipFile

import pandas as pd
import polars as pl
import pytest
from xlsxwriter import Workbook

from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_checkins
from sojourn.infra.files.readers import delimited, json_text
from sojourn.infra.files.validation.rules import RejectReason
from tests.files import CSV, HEADER, JSON_LINES, LINES, OBJECTS, ROWS, read, rejects_of, rows_of, save

BODY = "\n".join(LINES)
FEATURES = [
    {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [lon, lat, 35.0]},
        "properties": {"user": user, "time": time, "venue": venue, "lat": 1, "lon": 1},
    }
    for user, time, lat, lon, venue in ROWS
]
NESTED = [
    {"user": {"id": user}, "createdAt": time, "venue": {"id": venue, "location": {"lat": lat, "lng": lon}}}
    for user, time, lat, lon, venue in ROWS
]


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def geoparquet(kind=pl.Binary):
    points = [struct.pack("<bIdd", 1, 1, row["lon"], row["lat"]) for row in OBJECTS]
    return parquet(
        pl.DataFrame(OBJECTS).drop("lat", "lon").with_columns(geometry=pl.Series(points, dtype=kind))
    )


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(*sheets):
    buffer = io.BytesIO()
    with Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def postgis(layout, *head):
    rows = (
        f"{user},{time},{venue},{struct.pack(layout, 1, *head, lon, lat).hex().upper()}\n"
        for user, time, lat, lon, venue in ROWS
    )
    return "user,time,venue,geom\n" + "".join(rows)


DATED = [
    HEADER.split(","),
    *([user, datetime(1970, 1, 1) + timedelta(seconds=time), *place] for user, time, *place in ROWS),
]
FORMS = {
    "csv": CSV,
    "tsv": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", "  "),
    "spaces after commas": CSV.replace(",", ", "),
    "no header": BODY,
    "comments above no header": f"# Paris\n# 3 rows\n{BODY}".replace(",", "\t"),
    "a delimiter ends each line": CSV.replace("\n", ",\n"),
    "a delimiter ends each row": f"{HEADER}\n" + "".join(f"{line},\n" for line in LINES),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "big-endian utf-16 with no mark": CSV.encode("utf-16-be"),
    "zip": zipped({"data/": "", "data/a.csv": CSV, "README.txt": "Hi", "__MACOSX/data/._a.csv": "x"}),
    "workbook": workbook([HEADER.split(","), *ROWS]),
    "workbook with dates, a title and a sheet of notes": workbook([["Notes"]], [["Spring"], [], *DATED]),
    "workbook with times of day": workbook(
        [["date", *DATED[0]], *([row[1].date(), row[0], row[1].time(), *row[2:]] for row in DATED[1:])]
    ),
    "zipped workbook": zipped({"a.xlsx": workbook(DATED)}),
    "json under a key": json.dumps({"count": 3, "items": NESTED}),
    "json under three keys": json.dumps({"response": {"checkins": {"items": NESTED}}}, indent=1),
    "json lines that hold items": JSON_LINES.replace("}", ', "items": [{"a": 1}]}'),
    "postgis": postgis("<bIIdd", 0x2000_0001, 4326),
    "postgis with no reference system": postgis("<bIdd", 1),
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "the same with no header": BODY.replace(",", ";").replace(".", ","),
    "quoted cells": "".join('"' + line.replace(",", '","') + '"\n' for line in [HEADER, *LINES]),
    "typographic minus": CSV.replace(",-", ",\N{MINUS SIGN}"),
    "empty rows": "\n" * 100 + CSV.replace("\n", "\n,,,,\n\n"),
    "title": f"Check-ins, spring 2012\nUser:,ana,Date:,today,\n\n{CSV}",
    "excel's separator line": "sep=;\n" + CSV.replace(",", ";"),
    "joined files": f"{HEADER}\n{LINES[0]}\n{HEADER}\n{LINES[1]}\n{LINES[2]}",
    "joined files with byte-order marks": "".join(f"\ufeff{HEADER}\n{line}\n" for line in LINES),
    "the same with no headers": "".join(f"\ufeff{line}\n" for line in LINES),
    "a header sorted among the rows": "\n".join([*LINES[:2], HEADER, LINES[2]]),
    "pandas' numbers for a header": f"0,1,2,3,4\n{BODY}",
    "numpy's commented header": "# " + CSV.replace(",", " "),
    "json lines with a key named features": JSON_LINES.replace("}", ', "features": []}'),
    "psql": f"{HEADER}\n-----+-----\n{BODY}\n(3 rows)\n".replace(",", " | "),
    "mysql": "+--+--+\n" + "".join(f"| {line.replace(',', ' | ')} |\n+--+--+\n" for line in [HEADER, *LINES]),
    "gzip": gzip.compress(CSV.encode()),
    "json lines": JSON_LINES,
    "gzipped json lines": gzip.compress(JSON_LINES.encode()),
    "json array": json.dumps(OBJECTS, indent=2),
    "nested json": json.dumps(NESTED),
    "geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "geojson lines": "\n".join(map(json.dumps, FEATURES)),
    "parquet": parquet(pl.DataFrame(OBJECTS).with_columns(pl.from_epoch("timestamp"), tags=[1, 2])),
    "geoparquet": geoparquet(),
    "geoparquet as geopandas types it": geoparquet(pl.Extension("geoarrow.wkb", pl.Binary)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, form):
    reading = read(tmp_path, FORMS[form])
    assert rows_of(reading) == ROWS
    assert reading.checkins.schema == CHECKIN_SCHEMA
    assert reading.counts.read == 3


def test_files_of_different_formats_are_read_together_with_standard_input(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    sources = [save(tmp_path, JSON_LINES, "a"), "-", save(tmp_path, BODY, "b")]
    assert rows_of(read_checkins(sources)) == ROWS * 3


@pytest.mark.parametrize(
    ("category", "encoding"),
    [
        ("Café", "latin-1"),
        ("Joe\N{RIGHT SINGLE QUOTATION MARK}s", "cp1252"),
        ("Café", "utf-8"),
        ("居酒屋", "utf-8"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_the_only_accent_is_decoded_even_in_the_last_row(tmp_path, category, encoding, plain_rows):
    text = f"{HEADER},category\n" + f"{LINES[0]},Bar\n" * plain_rows + f"{LINES[1]},{category}\n"
    assert read(tmp_path, text.encode(encoding)).checkins["category"][-1] == category


@pytest.mark.parametrize("chunk", [1, 70, 10_000])
def test_quotes_keep_their_text_and_rejects_their_lines_at_any_chunk_size(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", chunk)
    cells = ['"Bar, ""Joe\'s"""', '"two\n\nlines"', '12" Pizza', '"never closed', "Gym", "a\0b"]
    text = f"{HEADER},category\n" + "".join(f"{LINES[0]},{cell}\n" for cell in cells) + "\nbad\n"
    reading = read(tmp_path, text)
    assert reading.checkins["category"].to_list() == ['Bar, "Joe\'s"', "two\n\nlines", *cells[2:]]
    assert rejects_of(reading) == [(11, RejectReason.NO_VENUE)]


def test_a_title_is_not_taken_for_the_header_of_a_file_that_has_none(tmp_path):
    reading = read(tmp_path, f"Spring check-ins,,,,\n\n{BODY}")
    assert rows_of(reading) == ROWS
    assert rejects_of(reading) == [(1, RejectReason.NO_VENUE)]


def test_a_row_whose_ids_are_names_of_columns_is_not_a_header(tmp_path):
    reading = read(tmp_path, f"user,1333476009,48.5,2.5,place\n{BODY}")
    assert rows_of(reading) == [("user", 1333476009, 48.5, 2.5, "place"), *ROWS]


def test_a_later_header_stops_the_run_only_if_it_moves_a_column(tmp_path):
    assert rows_of(read(tmp_path, f"{HEADER}\nUser,Time,Latitude,Longitude,Place\n{BODY}")) == ROWS
    with pytest.raises(SojournError, match="trace:5: a header with other columns"):
        read(tmp_path, f"{CSV}user_id,timestamp,lon,lat,venue_id\nana,1333476009,2.2945,48.8584,tower")


def test_two_stray_quotes_in_tsv_do_not_swallow_the_rows_between_them(tmp_path):
    cells = ['"Joe', "Bar", '12"', '"two\nlines"']
    text = f"{HEADER},category\n" + "".join(f"{LINES[0]},{cell}\n" for cell in cells)
    assert read(tmp_path, text.replace(",", "\t")).checkins["category"].to_list() == [
        *cells[:3],
        "two\nlines",
    ]


def test_the_row_at_which_a_download_broke_off_is_rejected(tmp_path):
    text = f"{HEADER},category\n{BODY}".removesuffix("era")
    assert rejects_of(read(tmp_path, text)) == [(4, RejectReason.CUT_SHORT)]


def test_a_column_that_is_mostly_empty_still_counts_without_a_header(tmp_path):
    reading = read(tmp_path, f"{LINES[0]},\n{LINES[1]},\n{LINES[2]},Theatre\n")
    assert reading.checkins["category"].to_list() == [None, None, "Theatre"]


@pytest.mark.parametrize("text", ["", "\n", HEADER, "[]", '{"type": "FeatureCollection", "features": []}'])
def test_a_file_with_no_rows_is_read(tmp_path, text):
    reading = read(tmp_path, text)
    assert reading.checkins.schema == CHECKIN_SCHEMA
    assert reading.counts.read == 0


def test_a_broken_json_line_spoils_only_itself_even_at_the_top(tmp_path):
    reading = read(tmp_path, f"// export\n\n{JSON_LINES}" + '{"user_id": ["a"]}\n')
    assert rows_of(reading) == ROWS
    assert rejects_of(reading) == [(1, RejectReason.NOT_JSON), (6, RejectReason.WRONG_TYPE)]


@pytest.mark.parametrize("write", [json.dumps, lambda records: "\n".join(map(json.dumps, records))])
def test_pythons_nan_is_a_missing_value_and_text_that_spells_it_is_kept(tmp_path, write):
    users, categories = ["NaN", 'a\\": NaN', "b\\"], [None, "NaN, {NaN}", None]
    frame = pd.DataFrame(OBJECTS).assign(user_id=users, category=categories).fillna(float("nan"))
    text = write(frame.to_dict("records"))
    assert text.count('"category": NaN') == 2
    checkins = read(tmp_path, text).checkins
    assert (checkins["user_id"].to_list(), checkins["category"].to_list()) == (users, categories)


def test_a_blank_among_pandas_numeric_ids_changes_no_other_id_in_json(tmp_path):
    frame = pd.DataFrame(OBJECTS).assign(user_id=[70, None, 100], venue_id="7.0")
    reading = read(tmp_path, frame.to_json(orient="records", lines=True))
    assert reading.checkins["user_id", "venue_id"].rows() == [("70", "7.0"), ("100", "7.0")]
    assert rejects_of(reading) == [(2, RejectReason.NO_USER)]


def test_json_lines_keep_their_numbers_across_chunks_and_blank_stretches(tmp_path, monkeypatch):
    monkeypatch.setattr(json_text, "_CHUNK_ROWS", 2)
    reading = read(tmp_path, JSON_LINES + "\n" * 4 + "cut")
    assert (rows_of(reading), rejects_of(reading)) == (ROWS, [(8, RejectReason.NOT_JSON)])


def test_a_feature_that_is_not_a_point_is_rejected(tmp_path):
    line = FEATURES[0] | {"geometry": {"type": "LineString", "coordinates": [[1, 2], [3, 4]]}}
    reading = read(tmp_path, json.dumps({"features": [*FEATURES, line]}))
    assert rejects_of(reading) == [(4, RejectReason.NO_POSITION)]


REFUSED = {
    "ended before": gzip.compress(CSV.encode())[:-20],
    "not a zip file": b"PK\x03\x04" + bytes(100),
    "holds 2 files": zipped({"a.csv": CSV, "b.csv": CSV}),
    "no element found": '<gpx version="1.1"><trk>',
    "a web page": "<!DOCTYPE html>\n<html><body>Sign in</body></html>",
    "git lfs pull": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "JSON must be objects": json.dumps(ROWS),
    "JSON is malformed": "\n".join(map(json.dumps, ROWS)),
    "neither text nor Parquet": bytes(range(256)) * 10,
    "longer than 4 MiB": gzip.compress(b"x" * 9_000_000),
    "truncated": json.dumps(OBJECTS)[:-9],
    "(?i)parquet": FORMS["parquet"][:-30],
    "save the times in UTC": pd.DataFrame({"time": [pd.Timestamp("2012-04-03T23:30+05:30")]}).to_parquet(),
    "holds pandas.period": pd.DataFrame(OBJECTS).assign(timestamp=pd.Period("2012-04-03 18:00")).to_parquet(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, cause):
    with pytest.raises(SojournError, match=cause) as error:
        read(tmp_path, REFUSED[cause])
    assert str(error.value).startswith(str(tmp_path / "trace"))


def test_a_small_gzip_of_huge_lines_is_refused_before_it_is_unpacked(tmp_path):
    packed = gzip.compress(CSV.encode()) + gzip.compress(b"x" * 3 * 2**20 + b"\n") * 1000
    tracemalloc.start()
    try:
        with pytest.raises(SojournError, match="over 64 KiB"):
            read(tmp_path, packed)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_one_huge_line_spoils_only_itself(tmp_path):
    reading = read(tmp_path, f"{HEADER}\n" + "x" * 3 * 2**20 + "\n" + f"{LINES[0]}\n" * 30_000)
    assert rejects_of(reading) == [(2, RejectReason.TOO_LONG)]


def test_running_out_of_memory_gives_one_line(tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(gzip.GzipFile, "read", exhausted)
    with pytest.raises(SojournError, match="does not fit in memory"):
        read(tmp_path, FORMS["gzip"])


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["佐藤"], "shift_jis"),
        (["王芳", "李娜"], "gbk"),
        (["박지민"], "euc-kr"),
        (["Ольга", "Пётр"], "cp1251"),
        (["Ελένη", "Γιώργος"], "cp1253"),
        (["Małgorzata", "Paweł"], "cp1250"),
    ],
)
def test_another_code_page_asks_for_the_flag_and_then_takes_it(tmp_path, names, encoding):
    data = "\n".join([HEADER, *(LINES[0].replace("ana", name) for name in names)]).encode(encoding)
    with pytest.raises(SojournError, match="--encoding"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding=encoding).checkins["user_id"].to_list() == names


def test_western_words_need_no_flag(tmp_path):
    names = ["Crêperie", "João", "Núñez", "Città", "Bjørn"]
    data = "\n".join([HEADER, *(LINES[0].replace("ana", name) for name in names)]).encode("cp1252")
    assert read(tmp_path, data).checkins["user_id"].to_list() == names


@pytest.mark.parametrize("name", ["Città", "Niccolò", "Conceição", "Ærø", "20°"])
def test_one_western_word_needs_no_flag(tmp_path, name):
    assert read(tmp_path, CSV.replace("ana", name).encode("cp1252")).checkins["user_id"][0] == name


def test_a_byte_order_mark_is_dropped_when_the_encoding_is_given(tmp_path):
    assert rows_of(read(tmp_path, json.dumps(OBJECTS).encode("utf-8-sig"), encoding="utf8")) == ROWS


def test_one_stray_byte_does_not_garble_the_rest_of_utf_8(tmp_path):
    data = CSV.replace("ana", "José").encode().replace(b"opera", b"op\xe9ra")
    with pytest.raises(SojournError, match="--encoding utf-8"):
        read(tmp_path, data)
    assert read(tmp_path, data, encoding="utf-8").checkins["user_id"][0] == "José"


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, name):
    with pytest.raises(SojournError, match="--encoding: expected"):
        read(tmp_path, CSV, encoding=name)


def test_a_name_that_starts_with_a_tilde_need_not_be_a_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert rows_of(read_checkins([save(tmp_path, CSV, "~$trace.csv").name])) == ROWS


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SojournError, match="absent: No such file"):
        read_checkins([tmp_path / "absent"])


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(SojournError, match="is a folder: name the files in it"):
        read_checkins([tmp_path])
