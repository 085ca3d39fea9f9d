"""Every layout that horsa reads. A file is taken for the first one that fits."""

from horsa.corpus.formats import conll, dundee, eye_tracking, self_paced, zuco
from horsa.corpus.layout import SENTENCES, TEXT, WORDS

LAYOUTS = (
    *(dundee.DUNDEE, dundee.MERGED, zuco.MATLAB, zuco.EXPORT),
    *(eye_tracking.GECO, eye_tracking.GECO_EXPORT, eye_tracking.PROVO, eye_tracking.ONESTOP),
    *(eye_tracking.MECO_2, eye_tracking.MECO_1, eye_tracking.MECO_SENTENCES),
    *(eye_tracking.UCL, eye_tracking.COPCO, eye_tracking.POTEC, eye_tracking.POTEC_OLDER),
    *(self_paced.NATURAL_STORIES_READERS, self_paced.NATURAL_STORIES),
    *(eye_tracking.DATAVIEWER, self_paced.IBEX, self_paced.LINGER, conll.CONLL),
    *(WORDS, SENTENCES, TEXT),
)
