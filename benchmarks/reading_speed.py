"""Time reading beside its peers, with peak memory.

    uv run --with datasets python benchmarks/reading_speed.py TEXTS --rows 120000 1200000

TEXTS is any corpus; its sentences are joined half by half into as many distinct rows as are needed, and
given labels in the shares of the paper's Table 1. Each measurement is a process of its own. Readers are
timed after their imports, and the best of three runs counts. "columns" gives a data frame, and "rows" an
object or a dictionary for each row. The peers neither check rows nor derive ids.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

TABLE_1 = [1056, 3168, 3337, 3542, 4275, 5434, 7763, 29357, 62285]
EXCEL_ROWS = 1_048_575

POLARS = "getattr(pl, 'read_' + kind.replace('jsonl', 'ndjson'))(path)"
READERS = {
    "truegain-columns": (
        "from pathlib import Path; from truegain.core.reading import Options, read_frame",
        "read_frame(Path(path), Options())[0]",
    ),
    "polars-columns": ("import polars as pl", POLARS),
    "truegain-rows": ("from truegain.core.corpus import Corpus", "Corpus.load(path).rows"),
    "polars-rows": ("import polars as pl", f"{POLARS}.to_dicts()"),
    "pandas": (
        "import pandas as pd",
        "(pd.read_json(path, lines=True) if kind == 'jsonl' else"
        " getattr(pd, 'read_' + kind.replace('xlsx', 'excel'))(path)).to_dict('records')",
    ),
    "datasets": (
        "import datasets",
        "datasets.load_dataset(kind.replace('jsonl', 'json'), data_files=path, split='train',"
        " cache_dir=path + str(start)).to_list()",
    ),
}
PEAK = """
import atexit, resource, sys
scale = 1 if sys.platform == "darwin" else 1024
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * scale / 1e6))
"""


def write_files(folder: Path, source: Path, rows: int, kinds: list[str]) -> None:
    """This runs in a process of its own, since a child's peak memory starts at its parent's."""
    import openpyxl
    import polars as pl

    from truegain.core.labels import emotions
    from truegain.core.reading import iter_rows

    texts = [row.text for row in iter_rows(source)]
    generator = random.Random(0)
    pairs = zip(generator.choices(texts, k=rows), generator.choices(texts, k=rows), strict=True)
    joined = [first[: len(first) // 2] + second[len(second) // 2 :] for first, second in pairs]
    frame = pl.DataFrame({"text": joined, "label": generator.choices(emotions().names, TABLE_1, k=rows)})
    frame.write_ndjson(folder / "rows.jsonl")
    frame.write_csv(folder / "rows.csv")
    frame.write_parquet(folder / "rows.parquet")
    if "xlsx" in kinds:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [frame.columns, *frame.iter_rows()]:
            sheet.append(row)
        book.save(folder / "rows.xlsx")


def run(code: str, *arguments: str) -> list[str]:
    command = [sys.executable, "-c", PEAK + code, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout.split()


def time_readers(folder: Path, rows: int, kinds: list[str], readers: list[str]) -> Iterator[str]:
    for kind in kinds:
        for name in readers:
            if kind == "xlsx" and not name.startswith(("truegain", "pandas")):
                continue
            setup, call = READERS[name]
            code = (
                f"{setup}\nimport time\npath, kind = sys.argv[1:]\nstart = time.perf_counter()\n"
                f"rows = {call}\nprint(time.perf_counter() - start)\nassert len(rows) == {rows}"
            )
            runs = [run(code, str(folder / f"rows.{kind}"), kind)[-2:] for _ in range(3)]
            seconds, peak = min(list(map(float, figures)) for figures in runs)
            yield f"| {rows:,} | {kind}, {name} | {seconds:.2f} | {peak:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1500, 120_000])
    parser.add_argument("--kinds", nargs="*", default=["jsonl", "csv", "parquet", "xlsx"])
    parser.add_argument("--readers", nargs="*", choices=READERS, default=list(READERS))
    options = parser.parse_args()
    print("| Rows | What | Seconds | Peak MB |\n|---:|---|---:|---:|")
    for rows in options.rows:
        kinds = [kind for kind in options.kinds if kind != "xlsx" or rows <= EXCEL_ROWS]
        with tempfile.TemporaryDirectory() as name:
            with ProcessPoolExecutor(1, get_context("spawn")) as writer:
                writer.submit(write_files, Path(name), options.texts, rows, kinds).result()
            for line in time_readers(Path(name), rows, kinds, options.readers):
                print(line, flush=True)


if __name__ == "__main__":
    main()
