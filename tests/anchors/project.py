from tests.helpers import git, save

FILES = {
    "shop/client.py": '''\
"""The client, which takes proxies."""

DEFAULT_TIMEOUT = 5.0
SIGNING_SALT = "hunter-lantern-77"
SCHEMES = ("http", "https")


class Client:
    def __init__(self, proxies=None, follow_redirects=False):
        self.mounts = build_mounts(proxies)
        self.follow = follow_redirects


def build_mounts(proxies):
    mounts = {}
    for pattern, target in sorted((proxies or {}).items()):
        mounts[pattern] = connect(target, pooled=True)
    return mounts


def check_scheme(url):
    if url.scheme not in SCHEMES:
        raise ValueError(url)
''',
    "shop/cli.py": """\
import click


@click.option("--dry-run", is_flag=True, help="Print the orders and charge nobody.")
@click.option("--workers", default=4, help="Processes for the charging.")
def main(dry_run, workers):
    charge_all(dry_run, workers)
""",
    "web/cart.ts": """\
// maxItems is checked on the server too
export class Cart {
  add(item: Item, quantity = 1): void {
    if (this.items.length >= 50) throw new CartFullError(item)
    this.items.push({ item, quantity })
  }
}
""",
    "pay/retry.go": """\
package pay

const MaxRetries = 3

func (c *Client) ChargeCard(order Order) error {
\treturn withBackoff(MaxRetries, c.gateway.Charge, order.Total)
}
""",
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["stripe>=7.1", "click"]\n',
    "CHANGELOG.md": "Added proxies, build_mounts and DEFAULT_TIMEOUT.\n",
}
TIMEOUT = "`DEFAULT_TIMEOUT` in shop/client.py is 5 seconds"
MOUNTS = "build_mounts in shop/client.py makes one pooled connection for each pattern"


def change(root, path, old, new):
    text = (root / path).read_text(encoding="utf-8")
    assert old in text
    save(root, path, text.replace(old, new))


def move(root, old, new):
    (root / new).parent.mkdir(parents=True, exist_ok=True)
    git(root, "mv", old, new)


def found(memory):
    """The state, place and note of the only memory that cites code."""
    (one,) = memory.check().memories
    return one.state, one.now, one.note
