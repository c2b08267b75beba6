from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .models import ensure_model as ensure_model
from .reference import Measure as Measure
from .report import paper_blocks as paper_blocks
from .report import sections as sections
from .report import write_report as write_report
from .tree_distance import tree_edit_distance as tree_edit_distance
