"""Corpora in scripts without capitals or spaces. The sentences are model-written."""

import pytest

from truegain.core.contract import Row
from truegain.core.corpus import Corpus
from truegain.synthgen import Settings, estimate, generate
from truegain.synthgen.filters.checks import Filter
from truegain.synthgen.filters.sources import SourceRows
from truegain.synthgen.replacement import rewriting
from truegain.synthgen.text.tokens import likely_tokens

TEXTS = {
    "Chinese": [
        "这家餐厅的服务非常周到，我们很满意。",
        "房间干净明亮，窗外就是大海。",
        "快递昨天下午就到了，包装也很结实。",
        "老师讲课不枯燥，大家都喜欢。",
        "wifi信号很好，用iPhone看电影也很流畅。",
    ],
    "Japanese": [
        "この店の料理は本当においしかったです。",
        "部屋が広くて、窓から海が見えました。",
        "荷物は昨日の午後に無事に届きました。",
        "先生の説明はとても分かりやすいです。",
        "wifi が速くて、iPhoneでも快適に使えました。",
    ],
    "Thai": [
        "อาหารร้านนี้อร่อยมากและพนักงานก็สุภาพ",
        "ห้องพักสะอาด มองเห็นทะเลจากหน้าต่าง",
        "พัสดุมาถึงเมื่อวานตอนบ่ายในสภาพเรียบร้อย",
        "ครูอธิบายเข้าใจง่ายและไม่น่าเบื่อเลย",
        "wifi เร็วมาก ดูหนังบน iPhone ได้สบาย",
    ],
    "Arabic": [
        "الطعام في هذا المطعم لذيذ جدا والخدمة ممتازة.",
        "الغرفة نظيفة وتطل على البحر مباشرة.",
        "وصل الطرد أمس بعد الظهر في حالة جيدة.",
        "شرح المعلم واضح، فمن لا يحب دروسه؟",
        "wifi الفندق سريع ويعمل جيدا على هاتف iPhone.",
    ],
    "Hindi": [
        "इस रेस्तराँ का खाना बहुत स्वादिष्ट था।",
        "कमरा साफ़ था और खिड़की से समुद्र दिखता था।",
        "पार्सल कल दोपहर सही सलामत पहुँच गया।",
        "शिक्षक की बातें कभी उबाऊ नहीं होती हैं।",
        "wifi तेज़ है और मेरे iPhone पर भी अच्छा चलता है।",
    ],
}
WORDS = """餐厅 服务 房间 大海 快递 老师 不枯燥 不满 料理 部屋 荷物 先生 です อาหาร พนักงาน ทะเล พัสดุ ไม่น่า
▁الطعام ▁الغرفة ▁البحر ▁المعلم ▁ليست ▁खाना ▁कमरा ▁समुद्र ▁पार्सल ▁नहीं"""


def corpus_in(language, change=str):
    """Four sentences that train. The fifth is left to play a model's reply."""
    rows = [Row(text=change(text), label="good", split="train") for text in TEXTS[language][:4]]
    ending = change(TEXTS[language][0][-1])
    held_out = [Row(text=f"{n}{ending}", label="bad", split=s) for n, s in enumerate(("validation", "test"))]
    return Corpus.of(rows + held_out)


def prompt(corpus, out, recipe="diverse"):
    return estimate(corpus, {"good": 5}, out, settings=Settings(models=("gpt-4o",), recipe=recipe)).prompt


@pytest.mark.parametrize(
    ("language", "limit"),
    [
        ("Chinese", "18 characters"),
        ("Japanese", "19 characters"),
        ("Thai", "40 characters"),
        ("Arabic", "10 words"),
        ("Hindi", "10 words"),
    ],
)
def test_a_prompt_counts_in_the_scripts_unit_and_says_of_nothing_that_it_was_lost(out, language, limit):
    diverse, paper = (prompt(corpus_in(language), out, recipe) for recipe in ("diverse", "paper"))
    assert f"new {language} sentences" in diverse
    assert f"up to {limit}." in diverse
    assert f"at most {limit}." in paper
    assert "have lost" not in diverse


def test_stripped_chinese_has_lost_only_its_punctuation(out):
    stripped = corpus_in("Chinese", lambda text: "".join(filter(str.isalpha, text)))
    assert "have lost their punctuation;" in prompt(stripped, out)


@pytest.mark.parametrize("language", TEXTS)
def test_latin_names_pass_and_other_languages_do_not(language):
    checker = Filter(SourceRows(corpus_in(language)))
    assert checker.check(Row(text=TEXTS[language][4])) is None
    others = [texts[1] for other, texts in TEXTS.items() if other != language] + ["The room was clean."]
    assert all(checker.check(Row(text=text)) for text in others)


@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        ("Chinese", "抱歉，我无法满足这个请求。", "refusal"),
        ("Chinese", "抱歉，我不能再给这家店好评了。", None),
        ("Chinese", "好的，以下是二十个句子。", "preamble"),
        ("Chinese", "这里的早餐品种很多，而且", "cut off"),
        ("Japanese", "申し訳ありませんが、そのリクエストにはお応えできません。", "refusal"),
        ("Japanese", "もう我慢できません、また来ます。", None),
        ("Japanese", "ご希望の文を作りました：", "preamble"),
        ("Thai", "ขออภัย ฉันไม่สามารถทำตามคำขอนี้ได้", "refusal"),
        ("Thai", "ต่อไปนี้คือประโยคที่คุณต้องการ", "preamble"),
        ("Arabic", "عذرا، لا يمكنني المساعدة في ذلك.", "refusal"),
        ("Arabic", "الأكل ده حلو أوي ومش غالي خالص.", None),
        ("Hindi", "क्षमा करें, मैं इसमें मदद नहीं कर सकता।", "refusal"),
        ("Hindi", "मैं यह स्वाद कभी नहीं भूल सकता।", None),
    ],
)
def test_flaws_are_told_in_each_script(language, text, reason):
    assert Filter(SourceRows(corpus_in(language))).check(Row(text=text)) == reason


@pytest.mark.parametrize(
    ("language", "tokens"), [("Chinese", 67), ("Japanese", 73), ("Thai", 76), ("Arabic", 61), ("Hindi", 71)]
)
def test_token_estimates_come_close_to_gpt_4os_tokenizer(language, tokens):
    """The counts are tiktoken's, with o200k_base."""
    assert sum(map(likely_tokens, TEXTS[language])) == pytest.approx(tokens, rel=0.25)


@pytest.fixture
def mask_model(tmp_path, monkeypatch):
    """A random model that knows a few whole words of each script. It likes none, so any score must do."""
    from transformers import XLMRobertaConfig, XLMRobertaForMaskedLM, XLMRobertaTokenizer, set_seed

    words = WORDS.split()
    letters = sorted(set("▁".join(text for texts in TEXTS.values() for text in texts)))
    pieces = [(piece, -1.0) for piece in ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *words, *letters]]
    XLMRobertaTokenizer(vocab=pieces, model_max_length=64).save_pretrained(tmp_path / "model")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    set_seed(0)
    XLMRobertaForMaskedLM(XLMRobertaConfig(vocab_size=len(pieces), **sizes)).save_pretrained(
        tmp_path / "model"
    )
    monkeypatch.setattr(rewriting, "_THRESHOLDS", (-50.0,))
    monkeypatch.setattr(rewriting, "_LOWEST_WITHOUT_CUE", -50.0)
    return str(tmp_path / "model")


@pytest.mark.parametrize("language", TEXTS)
def test_word_replacement_changes_single_words_and_no_negation(out, mask_model, language):
    settings = Settings(method="replace", mask_model=mask_model)
    rows = generate(corpus_in(language), {"good": 3}, out, settings=settings).rows
    changed = {word for row in rows for pair in row.provenance.replaced for word in pair}
    assert len(rows) == 3
    assert max(map(len, changed)) <= 8
    assert changed.isdisjoint({"不枯燥", "不满", "です", "ไม่น่า", "ليست", "नहीं"})
