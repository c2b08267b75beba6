from .results import Results as Results
from .running import run_study as run_study
from .settings import Settings as Settings
