# The public interface. lazy_loader reads this file, as editors and type checkers do.
from . import plot as plot
from .corpus.corpus import Corpus as Corpus
from .corpus.options import Format as Format
from .encoders.options import Model as Model
from .encoders.plugged import Encoder as Encoder
from .encoders.rsatoolbox import from_rsatoolbox as from_rsatoolbox
from .encoders.rsatoolbox import to_rsatoolbox as to_rsatoolbox
from .errors import HorsaWarning as HorsaWarning
from .errors import InputError as InputError
from .features.feature import Feature as Feature
from .rsa.api import agreement as agreement
from .rsa.api import rdm as rdm
from .rsa.api import rsm as rsm
from .study.compare import compare as compare
from .study.contrast.analysis import contrast as contrast
from .study.corpora import run_corpora as run_corpora
from .study.encoding import encode as encode
from .study.evaluate.analysis import evaluate as evaluate
from .study.keywords import read_corpus as read_corpus
from .study.results import Comparison as Comparison
from .study.results import Result as Result
from .study.results import load as load
from .study.run import run as run
from .study.score import score as score

__version__: str
