"""A physics-informed network: it learns the soliton of the Korteweg-de Vries equation from the equation itself.

The network u(x, t) sees true values only at t = 0 and at the two ends. Inside, its loss is how far it is from
u_t + 6 u u_x + u_xxx = 0, which takes third derivatives, and then one more for the weights.
"""

import sampan as paddle
from sampan import Tensor, nn

WIDTH = 16
REACH, DURATION = 4.0, 1.0


def soliton(points: Tensor) -> Tensor:
    """The exact solution at rows of (x, t): a hump that moves right at speed 1."""
    return 0.5 / paddle.cosh((points[:, :1] - points[:, 1:]) / 2) ** 2


def grid(xs: int, ts: int) -> Tensor:
    return paddle.cartesian_prod([paddle.linspace(-REACH, REACH, xs), paddle.linspace(0, DURATION, ts)])


def residual(net: nn.Layer, points: Tensor) -> Tensor:
    def slopes(values: Tensor) -> Tensor:
        gradient: Tensor = paddle.grad(values, points, create_graph=True)[0]
        return gradient

    u: Tensor = net(points)
    u_x, u_t = slopes(u).split(2, axis=1)
    u_xxx = slopes(slopes(u_x)[:, :1])[:, :1]
    error: Tensor = u_t + 6 * u * u_x + u_xxx
    return error


def main() -> None:
    paddle.seed(0)
    net = nn.Sequential(nn.Linear(2, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))
    inside, edge = grid(25, 6), paddle.concat([grid(40, 1), grid(2, 10)])
    inside.stop_gradient = False
    optimizer = paddle.optimizer.LBFGS(
        max_iter=100, history_size=20, line_search_fn="strong_wolfe", parameters=net.parameters()
    )

    def closure() -> Tensor:
        optimizer.clear_grad()
        loss: Tensor = residual(net, inside).square().mean() + (net(edge) - soliton(edge)).square().mean()
        loss.backward()
        return loss

    for _ in range(4):
        print(f"loss {float(optimizer.step(closure)):.2e}")
    unseen = grid(101, 21)
    print(f"largest error {float((net(unseen) - soliton(unseen)).abs().max()):.4f} on a hump of height 0.5")


if __name__ == "__main__":
    main()
