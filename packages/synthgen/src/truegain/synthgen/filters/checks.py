"""The checks that a generated sentence must pass, each with the reason that it gives."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import py3langid
import regex

from truegain.core.contract import Row
from truegain.core.text.keys import canonical
from truegain.core.text.language import dominant_language
from truegain.core.text.near_copies import CopyIndex
from truegain.core.text.words import has_case
from truegain.synthgen.filters.sources import SourceRows

Reason = Literal[
    "empty",
    "broken reply",
    "refusal",
    "preamble",
    "cut off",
    "escaped letters",
    "too short",
    "too long",
    "wrong language",
    "copy",
    "near copy",
    "made from a held-out row",
    "screened",
    "barred",
]

# Speakers apologise and decline too, so each pattern needs a word about the request itself.
_REFUSAL = re.compile(
    r"""\bas\ an\ ai\b | \b(an\ ai|a\ large)\ (language\ )?(model|assistant)\b
    | \bi(\ cannot|\ can['’]?t|\ won['’]t|\ will\ not|(\ am|['’]m)\ (unable|not\ able)\ to)
      \ (assist|comply|fulfil|generate|help\ (you\ )?with|continue\ with\ th
        |(create|provide|write|produce)\b.{0,40}\b(content|sentence|example|text|tweet|that|this))
    | \bals\ (ki|künstliche\ intelligenz|sprachmodell)\b.{0,60}\bich\b
    | ^(?=.*\b(ich\ (kann|darf|werde)|(kann|darf|werde)\ ich)\b)(?=.*\b(nicht|keine?n?)\b).*
      (\b(dabei|damit|hierbei)\b.{0,25}\b(helfen|weiterhelfen|behilflich)\b
      |\bnicht\ (dabei\ |weiter)?(helfen|behilflich\ sein)\W*$
      |\b(anfrage|bitte|aufforderung|anweisung|wunsch)\b.{0,40}\b(erfüllen|nachkommen|bearbeiten|helfen)\b
      |\b(sätze|inhalte?|texte?|beispiele|aussagen)\b.{0,80}
        \b(erstellen|generieren|verfassen|erzeugen|schreiben|liefern|formulieren)\b)
    | \ben\ tant\ qu['’]ia\b
    | \bje\ ne\ peux\ pas\ (vous\ aider\ (avec|à)|générer|répondre\ à\ cette\ demande)
    | \b(no|não)\ (puedo|posso)\ (ayudar(te)?\ con|ajudar\ com|generar|gerar
      |cumplir\ con\ (esa|esta|tu)\ solicitud)
    | \bnon\ posso\ (aiutarti\ con|generare|soddisfare\ questa\ richiesta)
    | \bне\ могу\ (помочь\ с\ эт|выполнить\ (этот|ваш)\ запрос|с?генерировать)
    | (作为|作為|身为|身為).{0,4}(ai|人工智能|人工智慧|语言模型|語言模型)
    | 我(无法|無法|不能).{0,8}((生成|提供|撰写|撰寫|创作|創作).{0,20}(内容|內容|句子|文本)
      |请求|請求|协助|協助)
    | (ai|言語モデル)として.{0,40}ません
    | お手伝い(することは|は)?でき(ません|かねます)
    | (リクエスト|ご依頼|(文章?|内容|コンテンツ)[をのは](生成|作成)).{0,20}でき(ません|かねます)
    | ในฐานะ\ ?(ai|โมเดลภาษา)
    | (ฉัน|ผม)ไม่สามารถ(ช่วย.{0,20}(คำขอ|เรื่องนี้)|ทำตามคำขอ|(สร้าง|เขียน)(เนื้อหา|ประโยค|ข้อความ))
    | نموذج\ (لغوي|ذكاء)
    | لا\ (يمكنني|أستطيع)\ (المساعدة\ في|مساعدتك\ في|تلبية\ (هذا|طلب)
      |(إنشاء|توليد|كتابة).{0,20}(محتوى|جمل))
    | (एआई|भाषा\ मॉडल)\ के\ रूप\ में
    | मैं.{0,40}((इसमें|अनुरोध).{0,25}(मदद|सहायता|पूरा)\ नहीं|(सामग्री|वाक्य).{0,20}नहीं\ (बना|लिख))""",
    re.VERBOSE,
)
_PREAMBLE = re.compile(
    r"""\b(here(\ is|\ are|['’]s)|hier\ (ist|sind|folgen|kommen)|below\ are|nachfolgend|im\ folgenden)\b
      .{0,40}(\b(sentences?|examples?|paraphrases?|translations?|tweets?|versions?)
        |\b(beispiel)?s(atz|ätze)|\bbeispiele|\bumformulierung(en)?|\bübersetzung(en)?|\bvarianten)\b
    | \b(these|diese|die)\ (sentences|examples|sätze|beispielsätze|beispiele)\b
      .{0,30}\b(help|helfen|hilfreich|express|convey|drücken|entsprechen)
    | \blet\ me\ know\ if\ you\b.{0,30}\b(more|further|else)\b
    | \bweitere\ (sätze|beispiele)\b.{0,30}\b(brauch|benötig|möcht|wünsch)
    | ^(satz|sentence|beispiel|example|note|hinweis|translation|übersetzung|output)\ ?\d*:
    | \b(voici|aquí\ (tienes|hay|están)|aqui\ estão|ecco)\b.{0,30}\b(phrases|frases|oraciones|frasi)\b
    | (以下|下面)是.{0,30}(句子|例句|示例|翻译|翻譯) | 以下(は|に|の).{0,30}(例文|文です|文を|翻訳)
    | (ต่อไปนี้|นี่)คือ.{0,10}ประโยค | (إليك|فيما\ يلي).{0,20}(جمل|أمثلة) | (यहाँ|यहां|ये\ रहे).{0,40}वाक्य""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"""```|^\#+\ |^\*\*|^[{\[]\s*"|"\s*[,\]}]\s*"|"\s*:\s*[\["{]|<\|""")
_ESCAPED = re.compile(
    r"\\[uU][0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|u00[c-fC-F][0-9a-fA-F]|\\\"\{?[aouAOU]\}?[a-z]|%C3%[89AB]"
    r"|&[a-zA-Z](uml|zlig|acute|grave|circ|tilde|cedil);|&#(x[c-fC-F][0-9a-fA-F]|19[2-9]|2[0-5]\d);"
    r"|Ã[\x80-\xbfŸœ–„]|â€|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd\ud800-\udfff]"
)
_SPELT_OUT_UMLAUT = re.compile(
    r"\b(fuer|ueber|koenn|muess|wuerd|waer|haett|moecht|fuehl|fuehr|fuercht|laesst|zurueck|buerger)"
)
_ENDED = regex.compile(r"[\p{Sentence_Terminal}…\p{Extended_Pictographic}\ufe0f][\p{P}\s]*$")
_DANGLING = re.compile(r"([,;(„，、；（「،؛]|\w-|\b(und|oder|dass|weil|and|the|because))$")

_LANGUAGE_MARGIN = 12.0
# Written alike, so that a corpus in one has rows which look like another.
_VARIETIES = ({"zh", "wuu", "yue"}, {"ar", "ary", "arz"})
_USUAL, _HABIT = 0.9, 0.02
_LARGE_CORPUS = 200


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text[:400].lower()))


def is_chatter(text: str) -> bool:
    """Whether a model is talking about its answer."""
    return text.rstrip("* ").endswith((":", "：")) or bool(_PREAMBLE.search(text.lower()))


class Filter:
    """Judges sentences against a corpus, and against those that it has been told to remember."""

    def __init__(self, sources: SourceRows, accepted: Iterable[str] = ()) -> None:
        corpus = sources.corpus
        human = [row.text for row in corpus.human or corpus.rows]
        self._sources, self._guard = sources, sources.guard
        identifiable = corpus.language in dict(py3langid.rank(""))
        self._language = corpus.language if identifiable else dominant_language(human)
        self._varieties = next((each for each in _VARIETIES if self._language in each), {self._language})
        # In a script without capitals, a Latin name or loanword says nothing about a sentence's ends.
        cased = has_case(human)
        self._reduced = cased and corpus.spelling.unpunctuated
        seen = human[:: max(1, len(human) // 5_000)]
        self._ends_sentences = sum(bool(_ENDED.search(text)) for text in seen) >= _USUAL * len(seen)
        self._starts_sentences = cased and sum(text[:1].islower() for text in seen) < _HABIT * len(seen)
        spelt_out = sum(bool(_SPELT_OUT_UMLAUT.search(text.lower())) for text in seen)
        self._writes_umlauts = self._language == "de" and spelt_out < _HABIT * len(seen)
        self.shortest, self.longest = _usual_lengths(human)
        self._index = CopyIndex([*(row.text for row in corpus.rows), *accepted])

    def remember(self, text: str) -> None:
        """Count `text` as accepted, so that its copies are not."""
        self._index.add(text)

    def check(self, row: Row, *, source: str | None = None) -> Reason | None:
        """Why `row` is unfit, or None. `source` is the text that it rewrites, and may resemble."""
        text = canonical(row.text)
        if reason := self._objection(row) or self._form(text, source) or self._repetition(text, source):
            return reason
        if self._guard.leaks([row])[0]:
            return "made from a held-out row"
        return "wrong language" if self._foreign(text) else None

    def _objection(self, row: Row) -> Reason | None:
        own = self._sources.screen.objection(row.text, subject=", ".join(row.counts))
        return own or (self._sources.objection_to_source(row.provenance) if row.provenance else None)

    def _form(self, text: str, source: str | None) -> Reason | None:
        if not any(map(str.isalpha, text)):
            return "empty"
        if len(text) > self.longest:
            return "too long"
        if _ESCAPED.search(text) or (self._writes_umlauts and _SPELT_OUT_UMLAUT.search(text.lower())):
            return "escaped letters"
        if is_refusal(text):
            return "refusal"
        if is_chatter(text):
            return "preamble"
        if _MARKUP.search(text):
            return "broken reply"
        if self._cut_off(text) and not (source and self._cut_off(source)):
            return "cut off"
        return "too short" if len(text) < self.shortest else None

    def _cut_off(self, text: str) -> bool:
        first = text.partition(" ")[0]
        if first.startswith(tuple(",;，、；،")) or (
            self._starts_sentences and first.isalpha() and first.islower()
        ):
            return True
        # An unpunctuated corpus shows no habit, but a model that writes capitals writes full stops too.
        if self._ends_sentences or (self._reduced and text != text.lower()):
            return not _ENDED.search(text)
        return bool(_DANGLING.search(text))

    def _repetition(self, text: str, source: str | None) -> Reason | None:
        if match := self._index.closest(text, besides=source):
            return "copy" if match.exact else "near copy"
        return "near copy" if self._guard.echoed_by(text) else None

    def _foreign(self, text: str) -> bool:
        """Whether another language is far more likely. On short texts the best guess alone is often wrong."""
        if py3langid.classify(text)[0] in self._varieties:
            return False
        scores = dict(py3langid.rank(text))
        own = max(scores[code] for code in self._varieties & scores.keys())
        return bool(max(scores.values()) - own > _LANGUAGE_MARGIN)


def _usual_lengths(texts: Sequence[str]) -> tuple[int, int]:
    """In characters, somewhat beyond the 1st and 99.5th percentile; further for a small corpus."""
    low, high = np.percentile([len(text) for text in texts], [1, 99.5])
    slack = 1.5 if len(texts) >= _LARGE_CORPUS else 3
    return int(low / slack), int(high * slack) + 1
