"""Groups of words that tell how two facts relate. Each group is a list with commas."""

from functools import cache

from vaultmem.index import analysis

# Two facts that name different members of one of these are about different things.
CONTRASTS = """prod,production,staging,dev,development,local,locally,test,sandbox,ci,debug,release
    min,minimum,max,maximum,default read,write,connect,idle ios,android,web,desktop,mobile linux,windows,macos
    request,response,limit primary,secondary,replica access,refresh free,paid,pro,enterprise upload,download
    client,server inbound,outbound,incoming,outgoing"""
# And with these they give different answers to one question. A slash joins the names of one thing.
ALTERNATIVES = """postgres/postgresql,mysql,mariadb,sqlite,mongodb/mongo,dynamodb,oracle,cassandra,cockroachdb
    redis,memcached,valkey kafka,rabbitmq,sqs,nats,pulsar snowflake,bigquery,redshift,clickhouse,duckdb
    elasticsearch,opensearch,solr,meilisearch,algolia,typesense aws,gcp,azure,heroku,vercel,netlify,hetzner
    npm,pnpm,yarn,bun pip,poetry,uv,pipenv,conda maven,gradle,bazel,cmake,meson webpack,vite,rollup,esbuild,parcel
    jest,vitest,mocha pytest,unittest playwright,cypress,selenium black,ruff,flake8,pylint eslint,biome
    react,vue,svelte,angular,preact django,flask,fastapi,rails,express,fastify jenkins,circleci,travis,buildkite
    github,gitlab,bitbucket,gitea jira,linear,trello,asana slack,discord nginx,caddy,traefik,apache,haproxy
    terraform,pulumi,cloudformation docker,podman stripe,adyen,braintree datadog,prometheus,sentry,crashlytics
    python,java,kotlin,rust,golang,typescript,javascript,ruby,swift,php rest,graphql,grpc json,yaml,toml,xml,csv,parquet
    bcrypt,argon2/argon2id,scrypt,pbkdf2 mit,gpl,agpl,bsd bash,zsh,fish tabs,spaces rebase,squash camelcase,snake,kebab
    monday,tuesday,wednesday,thursday,friday,saturday,sunday hourly,daily/nightly,weekly,monthly,quarterly,yearly
    public,private sync/synchronous,async/asynchronous manual/manually,automatic/automatically
    required/mandatory,optional
    allowed/accepts/permitted,forbidden/rejected/banned/refused before,after ascending,descending highest,lowest
    mutable,immutable error,warning sensitive,insensitive"""


Members = frozenset[tuple[int, str]]  # each with its group's number


def members(groups: str, text: str) -> Members:
    """Return the members of the groups that the text names."""
    known = _parsed(groups)
    return frozenset(known[stem] for stem in analysis.stems(text) if stem in known)


def differ(one: Members, other: Members) -> bool:
    """Whether each has a member of some group that the other lacks."""
    return not {group for group, _ in one - other}.isdisjoint(group for group, _ in other - one)


@cache
def _parsed(groups: str) -> dict[str, tuple[int, str]]:
    numbered = ((number, member) for number, group in enumerate(groups.split()) for member in group.split(","))
    return {stem: (number, member) for number, member in numbered for stem in analysis.stems(member)}
