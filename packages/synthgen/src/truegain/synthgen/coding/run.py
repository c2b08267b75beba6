"""The files of a labelling run: the checks that it shares with its dry run, and writing the answers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.core.errors import TruegainError
from truegain.core.predictions.columns import InputFile, adds_only_answers
from truegain.core.predictions.spreadsheet import require_format, require_room, write_jsonl
from truegain.core.reading import Options, records_and_rows
from truegain.core.runtime.console import notice
from truegain.core.storage.files import protect_inputs
from truegain.core.storage.outputs import protect_output, record_output
from truegain.synthgen.coding.codebook import Codebook
from truegain.synthgen.coding.examples import Shown
from truegain.synthgen.coding.task import LabelRequest, LabelTask
from truegain.synthgen.coding.texts import Texts, as_shown, screen_for, text_key
from truegain.synthgen.llm.batch_files import withdraw_exported
from truegain.synthgen.llm.completions import read_completion
from truegain.synthgen.llm.journal import Journal, Route, journal_path
from truegain.synthgen.output.files import require_writable
from truegain.synthgen.output.preflight import require_exportable
from truegain.synthgen.settings import Settings
from truegain.synthgen.text.plurals import counted

_KIND = "output of `synthgen label`"


def failures_path(out: Path) -> Path:
    """The file beside the output `out` that lists the texts without an answer."""
    return out.with_name(f"{out.name}.failed.jsonl")


class LabellingRun:
    """A file to label, its codebook and its journal. A run that cannot succeed is refused.

    The arguments are those of `label`. Rows in place of a file serve for an estimate, and cannot be written.
    """

    def __init__(
        self,
        source: Path | Sequence[Row],
        corpus: Corpus,
        out: Path,
        settings: Settings,
        route: Route,
        *,
        text_column: str | None,
        export: Path | None,
    ) -> None:
        self.out, self._settings, self._route = out, settings, route
        path, options = source if isinstance(source, Path) else None, Options(text_column=text_column)
        require_format(out)
        require_writable(*(written := (out, journal_path(out), failures_path(out))))
        for each in written:
            protect_inputs(each, path, Path(corpus.name))
        self._modified = path.stat().st_mtime_ns if path and path.is_file() else None
        if export:
            require_exportable(export, written, settings)
        self.journal = Journal(out, LabelRequest)

        def given() -> Iterator[Row]:
            rows = (
                (row for _, row in records_and_rows(source, options)[1])
                if isinstance(source, Path)
                else source
            )
            yield from filter(None, rows)

        self._screen = screen_for(corpus, settings, given())
        self.codebook = Codebook(corpus, self._screen, settings)
        self._require_same_prompt(exporting=bool(export))
        self._source: InputFile | Sequence[Row]
        if isinstance(source, Path):
            # Without a journal, an earlier output holds answers that cannot be had again for free.
            if out.exists() and out.stat().st_size and not self.journal.requests:
                raise TruegainError(
                    f"{out} exists and has no journal of `synthgen label` beside it, so it is not replaced. "
                    "Choose another output, or move that file away."
                )
            protect_output(out, _KIND, ours=lambda _: adds_only_answers(out, source, options))
            self._source = InputFile.survey(
                source, options, Shown(self.codebook.examples, self.codebook.corpus)
            )
        else:
            self._source = source
        self.size = len(self._source)
        require_room(out, self.size)
        self._texts = Texts.of(self.rows(), self.codebook.corpus)

    def rows(self) -> Iterator[Row]:
        """The rows that have a text."""
        return filter(None, self._source.rows() if isinstance(self._source, InputFile) else self._source)

    def task(self) -> LabelTask:
        return LabelTask(self._texts, self.codebook, self._screen, self.journal, self._settings, self._route)

    def withdraw_outdated(self) -> None:
        """Keep exported requests from being exported again if they hold what this run would not send."""

        def outdated(request: LabelRequest) -> bool:
            texts = [self._texts.shown.get(key) for key in request.keys]
            other = (
                request.codebook != self.codebook.fingerprint
                or request.model not in self._settings.chat_models
            )
            return other or any(text is None or self._screen.objection(text) for text in texts)

        if count := withdraw_exported(self.journal, outdated):
            notice(
                f"Withdrew {counted(count, 'request')} exported before, with another prompt or other texts."
            )

    def write(self, task: LabelTask) -> Counter[str]:
        """Write the output, unless no row has an answer, and the failures. Return each label's rows."""
        assert isinstance(self._source, InputFile)
        if self._modified and self._source.path.stat().st_mtime_ns != self._modified:
            raise TruegainError(
                f"{self._source.path} changed while it was labelled. Run it again: no answer is lost."
            )
        form, unanswered = self.codebook.format, []
        counts = Counter(dict.fromkeys(form.labels, 0))

        def answer(row: Row | None) -> dict[str, Any]:
            if row is None or not (found := task.answers.get(text_key(as_shown(row.text)))):
                return {}
            fields = form.fields(found.scores)
            counts.update(fields["prediction"] if form.kind == "multi" else [fields["prediction"]])
            return fields | {"predicted_by": found.model}

        if self.out.exists() or not task.answers.keys().isdisjoint(task.texts.shown):
            self._source.write(self.out, answer, form.labels, named=True)
            record_output(self.out, _KIND)
        for key, text in task.texts.shown.items():
            if reason := task.held_back.get(key) or (key not in task.on_order and task.given_up.get(key)):
                unanswered.append({"reason": reason, "rows": task.texts.rows[key], "text": text})
        if unanswered:
            write_jsonl(failures_path(self.out), unanswered)
        else:
            failures_path(self.out).unlink(missing_ok=True)
        return counts

    def _require_same_prompt(self, *, exporting: bool) -> None:
        """Paid answers are neither bought anew nor mixed with another model's unless the user says so."""
        journal = self.journal
        awaited = journal.awaited("batch" if exporting else None)
        begun = [*map(journal.requests.__getitem__, journal.replies), *awaited]
        same = [request for request in begun if request.codebook == self.codebook.fingerprint]
        if not any(map(self._was_of_use, same)) and any(map(self._was_of_use, begun)):
            raise TruegainError(
                f"{self.out} was begun with another prompt: the corpus, a bar, a template, --examples or "
                "--seed has changed. Restore that to go on, or give another --out to label anew."
            )
        for request in same:
            unnamed = request.model not in self._settings.chat_models and request.route != "file"
            if unnamed and self._was_of_use(request):
                raise TruegainError(
                    f'{self.out} was begun with "{request.model}". Add that --model to keep its answers, '
                    "or give another --out to label anew."
                )

    def _was_of_use(self, request: LabelRequest) -> bool:
        """Whether `request` is awaited, or its reply has an answer."""
        if not (reply := self.journal.replies.get(request.id)):
            return True
        answers = self.codebook.format.read(read_completion(reply.body), request.tags)
        return not all(isinstance(answer, str) for answer in answers)
