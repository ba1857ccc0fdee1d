"""What `import paddle` finds in a process that inherited the stand-in. It puts Sampan in its own place."""

import sampan
from sampan._stand_in import mirror_modules

mirror_modules()
sampan.stand_in()
