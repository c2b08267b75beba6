"""The works that a study's methods may cite."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version

# BibTeX sorts and abbreviates bytes, so it needs these as commands.
_ACCENTS = str.maketrans({"Ü": r"{\"U}", "á": r"{\'a}", "–": "--"})


@dataclass(frozen=True)
class Reference:
    key: str
    authors: str
    """Each as "Family, Given", joined by " and "."""
    year: int
    title: str
    venue: str
    pages: str
    issue: tuple[int, int] | None = None
    """A journal's volume and number. None for proceedings."""
    doi: str = ""

    def __str__(self) -> str:
        """The citation in a text, by which `cited_in` finds it again."""
        names = [author.partition(",")[0] for author in self.authors.split(" and ")]
        return f"({' and '.join(names) if len(names) < 3 else f'{names[0]} et al.'}, {self.year})"

    @property
    def in_full(self) -> str:
        issue = ", {}({})".format(*self.issue) if self.issue else ""
        doi = f" https://doi.org/{self.doi}" if self.doi else ""
        authors = self.authors.replace(" and ", "; ")
        return f"{authors} ({self.year}). {self.title}. {self.venue}{issue}, {self.pages}.{doi}"

    @property
    def bibtex(self) -> str:
        venue = {"booktitle": self.venue}
        if self.issue:
            venue = {"journal": self.venue, "volume": str(self.issue[0]), "number": str(self.issue[1])}
        # The second pair of braces keeps the title's capitals.
        fields = {"author": self.authors, "title": f"{{{self.title}}}", **venue, "year": str(self.year)}
        fields |= {"pages": self.pages, "doi": self.doi}
        lines = (f"  {name} = {{{value.translate(_ACCENTS)}}},\n" for name, value in fields.items() if value)
        return f"@{'article' if self.issue else 'inproceedings'}{{{self.key},\n{''.join(lines)}}}\n"


PAPER = Reference(
    "uveges2025",
    "Üveges, István and Ring, Orsolya",
    2025,
    "Evaluating the Impact of Synthetic Data on Emotion Classification: A Linguistic and Structural Analysis",
    "Information",
    "330",
    (16, 4),
    "10.3390/info16040330",
)
XLM_R = Reference(
    "conneau2020",
    "Conneau, Alexis and Khandelwal, Kartikay and Goyal, Naman and Chaudhary, Vishrav and Wenzek, Guillaume "
    "and Guzmán, Francisco and Grave, Edouard and Ott, Myle and Zettlemoyer, Luke and Stoyanov, Veselin",
    2020,
    "Unsupervised Cross-lingual Representation Learning at Scale",
    "Proceedings of the 58th Annual Meeting of the Association for Computational Linguistics",
    "8440–8451",
    doi="10.18653/v1/2020.acl-main.747",
)
MINILM = Reference(
    "reimers2020",
    "Reimers, Nils and Gurevych, Iryna",
    2020,
    "Making Monolingual Sentence Embeddings Multilingual using Knowledge Distillation",
    "Proceedings of the 2020 Conference on Empirical Methods in Natural Language Processing (EMNLP)",
    "4512–4525",
    doi="10.18653/v1/2020.emnlp-main.365",
)
BOOTSTRAP = Reference(
    "rubin1981",
    "Rubin, Donald B.",
    1981,
    "The Bayesian Bootstrap",
    "The Annals of Statistics",
    "130–134",
    (9, 1),
    "10.1214/aos/1176345338",
)
HOLM = Reference(
    "holm1979",
    "Holm, Sture",
    1979,
    "A Simple Sequentially Rejective Multiple Test Procedure",
    "Scandinavian Journal of Statistics",
    "65–70",
    (6, 2),
)
ALPHA = Reference(
    "hayes2007",
    "Hayes, A. F. and Krippendorff, K.",
    2007,
    "Answering the Call for a Standard Reliability Measure for Coding Data",
    "Communication Methods and Measures",
    "77–89",
    (1, 1),
    "10.1080/19312450709336664",
)
MATTR = Reference(
    "covington2010",
    "Covington, Michael A. and McFall, Joe D.",
    2010,
    "Cutting the Gordian Knot: The Moving-Average Type–Token Ratio (MATTR)",
    "Journal of Quantitative Linguistics",
    "94–100",
    (17, 2),
    "10.1080/09296171003643098",
)
MTLD = Reference(
    "mccarthy2010",
    "McCarthy, Philip M. and Jarvis, Scott",
    2010,
    "MTLD, vocd-D, and HD-D: A Validation Study of Sophisticated Approaches to Lexical Diversity Assessment",
    "Behavior Research Methods",
    "381–392",
    (42, 2),
    "10.3758/BRM.42.2.381",
)
JSD = Reference(
    "lin1991",
    "Lin, Jianhua",
    1991,
    "Divergence Measures Based on the Shannon Entropy",
    "IEEE Transactions on Information Theory",
    "145–151",
    (37, 1),
    "10.1109/18.61115",
)
TREES = Reference(
    "zhang1989",
    "Zhang, Kaizhong and Shasha, Dennis",
    1989,
    "Simple Fast Algorithms for the Editing Distance between Trees and Related Problems",
    "SIAM Journal on Computing",
    "1245–1262",
    (18, 6),
    "10.1137/0218082",
)
_ALL = (XLM_R, MATTR, ALPHA, HOLM, JSD, MTLD, MINILM, BOOTSTRAP, PAPER, TREES)


def software() -> str:
    return f"truegain {version('truegain-study')}"


def cited_in(paragraphs: Iterable[str]) -> list[Reference]:
    """In the order of the alphabet."""
    text = " ".join(paragraphs)
    return [reference for reference in _ALL if str(reference) in text]
