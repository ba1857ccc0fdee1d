import re

import sampan
from examples import physics_informed


def test_the_soliton_solves_the_equation():
    points = physics_informed.grid(9, 3).astype("float64")
    points.stop_gradient = False
    assert sampan.abs(physics_informed.residual(physics_informed.soliton, points)).max() < 1e-12


def test_the_network_learns_it(capsys):
    physics_informed.main()
    assert float(re.search(r"largest error ([\d.]+)", capsys.readouterr().out)[1]) < 0.02
