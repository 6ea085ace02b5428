from . import adaptor as adaptor
from . import alignment as alignment
from . import bracketing as bracketing
from . import dmv as dmv
from . import pitman_yor as pitman_yor
from . import runs as runs
from . import synchronous as synchronous
from . import tag as tag
