"""The peak memory of `trainer export`, on Linux.

    uv run python benchmarks/deploy_export.py FacebookAI/xlm-roberta-large SENTENCES

The encoder gets a random head, since memory does not depend on what it has learned. Every form is made and
checked, as if each failed its check, which is the worst case. The quantiser observes as many tokens as
ever, but fewer are checked: batches are checked one by one, so more would only take longer.
"""

import argparse
import multiprocessing
import resource
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory


def write_model(encoder, sentences, folder):
    """A folder with all that the export reads."""
    from truegain.classifier.manifest import MANIFEST, Manifest
    from truegain.core.contract import Row
    from truegain.core.reading import iter_rows
    from truegain.core.storage.jsonl import write_rows
    from truegain.trainer.folder.files import SEEN, VALIDATION
    from truegain.trainer.folder.seen import Seen
    from truegain.trainer.model import pretrained

    config, labels = pretrained.load_config(encoder), ["yes", "no"]
    config.update(pretrained.label_config(labels, multi_label=False))
    pretrained.save_model(pretrained.load_model(encoder, config=config), folder)
    for name, text in pretrained.tokenizer_files(pretrained.load_tokenizer(encoder)).items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / MANIFEST).write_text(Manifest(labels, False, [0.0, 0.0], pretrained.MAX_LENGTH).to_json())
    (folder / SEEN).parent.mkdir()
    rows = [Row(text=row.text, label="yes") for row in islice(iter_rows(sentences), 2000)]
    write_rows(folder / VALIDATION, rows)
    Seen.of(None, train=[], validation=rows, test=[]).write(folder)


def export(folder):
    from truegain.trainer import exporting
    from truegain.trainer.onnx.fidelity import Fidelity

    def windows(*arguments, real=exporting._validation_windows):
        observed, checked = real(*arguments)
        return observed, checked[:16]

    def acceptable(fidelity):
        form = next(forms)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"Up to {form}: {peak:.2f} GB at the peak, {time.process_time():.0f} CPU seconds", flush=True)
        return form == exporting.FORMS[-1]

    forms = iter(exporting.FORMS)
    exporting._validation_windows, Fidelity.acceptable = windows, property(acceptable)
    exporting.export(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder")
    parser.add_argument("sentences", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for step, *arguments in ((write_model, given.encoder, given.sentences), (export,)):
            process = multiprocessing.get_context("spawn").Process(
                target=step, args=(*arguments, Path(scratch))
            )
            process.start()
            process.join()
            assert process.exitcode == 0
