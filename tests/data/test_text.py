from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys_core.data.languages import Language, PlainLanguage, checked_language, language_of
from recsys_core.data.text import Vocabulary, choose_words, language_for
from tests.synthetic import dataset, village

BARE, ENGLISH, PLAIN = Language("none"), Language("en"), PlainLanguage("en")


def written(language, text):
    return [text[token.start : token.end] for token in language.tokenize(text)]


def vocabulary_of(words, code="en", max_words=100):
    return Vocabulary({"words": words, "language": [code]}, village(), max_words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't stop—it’s 1984, (really)!", ["Don't", "stop", "it’s", "1984", "really"]),
        ("'quoted' well-known a_b", ["quoted", "well", "known", "a", "b"]),
        ("我爱读书。", ["我", "爱", "读书"]),
        ("深层补水保湿面膜", ["深层", "补水", "保湿", "面膜"]),
        ("玻尿酸 主动降噪\u3000面膜", ["玻尿酸", "主动降噪", "面膜"]),
        ("新款 无线蓝牙耳机", ["新款", "无线", "蓝牙", "耳机"]),
        ("Sony 蓝牙耳机", ["Sony", "蓝牙", "耳机"]),
        ("東京でコーヒーを飲む", ["東京", "で", "コーヒー", "を", "飲む"]),
        ("ผมชอบกินข้าว", ["ผม", "ชอบ", "กิน", "ข้าว"]),
        ("iPhone手机15", ["iPhone", "手机", "15"]),
        ("책을 읽다", ["책을", "읽다"]),
        ("मुझे किताबें पढ़ना पसंद है।", ["मुझे", "किताबें", "पढ़ना", "पसंद", "है"]),
        ("أُحِبُّ قراءة الكتب، كثيراً", ["أُحِبُّ", "قراءة", "الكتب", "كثيراً"]),
        ("Crème bru\u0302le\u0301e", ["Crème", "bru\u0302le\u0301e"]),
        ("love😀it 👩\u200d👩\u200d👧 👍🏽🇫🇷🇯🇵", ["love", "😀", "it", "👩\u200d👩\u200d👧", "👍🏽", "🇫🇷", "🇯🇵"]),
        ("İstanbul ﬁne Straße end", ["İstanbul", "ﬁne", "Straße", "end"]),
        ("hy\u00adphen", ["hy\u00adphen"]),
        (" \n…!? ", []),
    ],
)
def test_spans_cut_the_original_text_into_usable_words(text, expected):
    assert written(BARE, text) == expected


def test_a_character_that_is_always_part_of_one_word_stays_in_it():
    texts = ["含有玻尿酸的面膜", "小分子玻尿酸精华", "添加玻尿酸和植物油"]
    assert "玻" in written(Language("zh"), texts[0])
    words = choose_words(texts, language_for(texts, "auto"), min_texts=2)
    assert words == ["玻尿酸"] and vocabulary_of(words, "zh").read("这是玻尿酸眼霜").tolist() == [0]


@pytest.mark.parametrize(
    "forms",
    [
        "café CAFÉ cafe\u0301",
        "strasse Straße",
        "ship Ship's ship’s ＳＨＩＰ",
        "コーヒー ｺｰﾋｰ",
        "❤ ❤\ufe0f",
        "hyphen hy\u00adphen",
    ],
)
def test_ways_of_writing_one_word_share_a_spelling(forms):
    assert [BARE.root(word) for word in BARE.words_of(forms)] == [forms.split()[0]] * len(forms.split())
    assert PLAIN.words_of(forms) == [forms.split()[0]] * len(forms.split())


@pytest.mark.parametrize(
    ("code", "forms", "other"),
    [
        ("en", "network Networks network's", "net"),
        ("en", "colour color colours", "collar"),
        ("en", "organisation organizations", "organ"),
        ("en", "mouse mice", "mouth"),
        ("es", "canción canciones", "cancha"),
        ("es", "libro libros", "libre"),
        ("fr", "cheval chevaux", "cheveu"),
        ("fr", "amour l'amour", "armure"),
    ],
)
def test_the_forms_of_a_word_are_one_word(code, forms, other):
    first, *rest = forms.split()
    assert vocabulary_of([first], code).read(f"{forms} {other}").tolist() == [0] * (1 + len(rest))


@pytest.mark.parametrize(
    ("code", "text", "kept"),
    [
        ("en", "The 1995 history of computers, by A. Smith", "history computers smith"),
        ("es", "Las botas de cuero, con suela para la nieve", "botas cuero suela nieve"),
        ("de", "Die Stiefel sind aus Leder und für den Schnee", "stiefel leder schnee"),
        ("zh", "这是一款适合冬天的靴子，而且非常保暖", "这是 一款 适合 冬天 靴子 非常 保暖"),
        ("ja", "これは冬のための革のブーツです", "冬 革 ブーツ"),
    ],
)
def test_the_language_is_found_and_its_stop_words_are_left_out(code, text, kept):
    assert language_of([text]) == code
    assert set(choose_words([text], Language(code))) == set(kept.split())
    assert len(choose_words([text], BARE)) > len(kept.split())


def test_tags_count_as_english_and_a_code_may_be_typed_freely():
    assert language_of(["j-rock, visual kei, gothic", "darkwave, ambient, electronic"]) == language_of([]) == "en"
    assert [checked_language(typed) for typed in (" ES", "zh-CN", "pt_BR")] == ["es", "zh", "pt"]
    with pytest.raises(ValueError, match="es, et"):
        checked_language("Spanish")


def test_the_title_is_read_once_and_a_run_that_names_no_language_reads_as_it_did():
    items = {"title": ["Oncology", "Sea Tales", "Moon", ""], "text": ["ships", "Sea tales, retold", "", "ship 读书"]}
    data = dataset([(0, 0, 0)], 1, 4, items=items)
    assert data.texts == ["Oncology\nships", "Sea tales, retold", "Moon", "ship 读书"]
    stored = Vocabulary({"words": ["oncology", "ship", "moon", "书"]}, data, 9)
    assert [stored.read(text).tolist() for text in stored.texts] == [[], [], [2], [1, 3], []]
    assert written(stored.language, "東京でコーヒーをのむ") == ["東", "京", "で", "コーヒー", "をのむ"]


AWKWARD = "aß'’s 1\u0301\u200d\u00ad\ufe0f書のカーｶﾞก้कि्ب😀🏽🇫-\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.sampled_from([BARE, PLAIN]), st.text() | st.text(AWKWARD))
def test_spans_are_ordered_hold_their_own_word_and_miss_no_letter(language, text):
    tokens = language.tokenize(text)
    assert [token.word for token in tokens] == language.words_of(text)
    assert all(first.end <= second.start for first, second in pairwise(tokens))
    for token in tokens:
        assert token.word and token.word == language.spelling(text[token.start : token.end])
    covered = {place for token in tokens for place in range(token.start, token.end)}
    assert all(place in covered for place, character in enumerate(text) if character.isalnum())


def test_the_vocabulary_counts_texts_not_occurrences_and_takes_the_commonest_form():
    texts = ["the sea sea seas ships", "the ships moon", "the ship moon war", "war"]
    assert choose_words(texts, ENGLISH, min_texts=2) == ["ships", "moon", "war"]
    assert choose_words(texts, ENGLISH, skip_stop_words=False)[:3] == ["ships", "the", "moon"]


def test_only_the_first_known_words_are_read_and_located():
    vocabulary, text = vocabulary_of(["sea", "ship", "moon"], max_words=3), "A ship, the Sea, a SHIP and the moon"
    assert vocabulary.read(text).tolist() == [1, 0, 1]
    assert vocabulary.locate(ENGLISH.tokenize(text)).tolist() == [-1, 1, -1, 0, -1, 1, -1, -1, -1]
    assert vocabulary.count([vocabulary.read(text), vocabulary.read("")]).toarray().tolist() == [[1, 2, 0], [0, 0, 0]]


def test_one_frequent_word_does_not_decide_the_language():
    assert language_of(["sea ships", "sea storms", "The deep sea", "sea charts and maps"] * 5) == "en"
