from .duration import Duration as Duration
from .opening import estimate as estimate
from .protocol import PaperProtocol as PaperProtocol
from .protocol import run_paper_protocol as run_paper_protocol
from .results import Results as Results
from .running import run_study as run_study
from .settings import Settings as Settings
from .starting import init_project as init_project
