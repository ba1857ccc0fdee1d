"""What `import paddle` finds once the stand-in is inherited or installed. It puts Sampan in its own place."""

from sampan._stand_in import install_importer, mirror_modules

mirror_modules()
install_importer()
