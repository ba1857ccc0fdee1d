from sampan.distributed.launch.main import launch

launch()
