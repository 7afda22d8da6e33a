"""GitHub's and GitLab's REST APIs on loopback, as their manuals describe them, in front of a bare repository."""

import json
import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, quote, urlsplit

from tests.helpers import git
from tests.review.gitea import number
from tests.servers import QuietHandler, serving

SECRET = "s3cret-for-the-api"


class StandIn:
    """Lists have one item to a page. An answer is a status, a JSON value, and pairs of headers."""

    def __init__(self, bare):
        self.bare, self.root = bare, ""
        self.requests, self.calls = [], []
        self.failure = None  # a method, and the answer to give to it
        self.limits = []  # the seconds of each rate limit to come

    @contextmanager
    def running(self):
        host = self

        class Handler(QuietHandler):
            def do_GET(self):
                data = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
                host.calls.append((self.command, self.path, self.headers["Authorization"]))
                status, answer, *headers = host.answer(self.command, self.path, self.headers["Authorization"], data)
                self.reply(status, dict(headers), json.dumps(answer).encode())

            do_POST = do_PATCH = do_PUT = do_GET

        with serving(Handler) as self.root:
            yield self

    def serve(self, vault):
        """Make this the vault's remote. Git itself still goes to the folder."""
        git(vault, "config", f"url.{self.bare}.insteadOf", url := f"{self.root}/{self.project}.git")
        git(vault, "remote", "set-url", "origin", url)

    def answer(self, method, target, authorization, data):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        if not path.startswith(self.path):
            return self.elsewhere(path)
        if authorization != f"Bearer {SECRET}":
            return self.refused(authorization)
        if self.limits:
            return self.limited(self.limits.pop(0))
        if self.failure and method == self.failure[0]:
            return self.failure[1:]
        for request in self.requests:
            self.follow_branch(request)
        if path == self.path and method == "GET":
            found, page = self.listed(query), int(query.get("page", 1))
            return 200, found[page - 1 : page], *self.paging(page + 1 if page < len(found) else None)
        if path == self.path:
            return self.create(data)
        if method not in ("GET", self.update_method):
            return self.elsewhere(path)
        self.request(path).update(data)
        return 200, self.request(path)

    def close(self, url):
        self.follow_branch(self.request(url))
        self.request(url)["state"] = "closed"

    def request(self, url):
        return self.requests[int(number(url)) - 1]

    def tip(self, branch):
        return git(self.bare, "rev-parse", "--verify", "-q", branch, check=False)

    def open_from_fork(self, branch):
        self.add(branch, repository=2)


class GitHub(StandIn):
    """An Enterprise Server."""

    project, variable, update_method = "team/memory", "GH_ENTERPRISE_TOKEN", "PATCH"
    path = "/api/v3/repos/team/memory/pulls"

    def add(self, branch, repository=1, title="", body=None):
        count = len(self.requests) + 1
        request = {"id": 900 + count, "number": count, "html_url": f"{self.root}/team/memory/pull/{count}"}
        request |= {
            "state": "open",
            "merged_at": None,
            "title": title,
            "body": body or None,
            "base": {"repo": {"id": 1}},
        }
        self.requests.append(request | {"head": {"ref": branch, "sha": self.tip(branch), "repo": {"id": repository}}})
        return self.requests[-1]

    def merge(self, url):
        self.close(url)
        self.request(url)["merged_at"] = "2026-01-01T00:00:00Z"

    def follow_branch(self, request):
        if request["state"] == "open":
            request["head"]["sha"] = self.tip(request["head"]["ref"])

    def listed(self, query):
        wanted = (query.get("state", "open"), query["head"])
        return [one for one in self.requests[::-1] if (one["state"], f"team:{one['head']['ref']}") == wanted]

    def create(self, data):
        assert data["base"] == "main"
        assert len(data["body"]) <= 65_536
        if any(one["head"]["repo"]["id"] == 1 for one in self.listed({"head": f"team:{data['head']}"})):
            error = {"resource": "PullRequest", "code": "custom", "message": "A pull request already exists."}
            return 422, {"message": "Validation Failed", "errors": [error]}
        return 201, self.add(data["head"], title=data["title"], body=data["body"])

    def paging(self, following):
        return [("Link", f'<{self.root}/elsewhere>; rel="{"next" if following else "first"}"')]

    def elsewhere(self, path):
        return (200, {"installed_version": "3.17.0"}) if path == "/api/v3/meta" else (404, {"message": "Not Found"})

    def refused(self, _):
        return 401, {"message": "Bad credentials"}

    def limited(self, seconds):
        reset = int(time.time()) + seconds
        return 403, {"message": "API rate limit exceeded"}, ("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset", reset)


class GitLab(StandIn):
    """Self-hosted in the folder /code, with the project in a subgroup."""

    project, variable, update_method = "code/acme/platform/memory", "GITLAB_TOKEN", "PUT"
    path = f"/code/api/v4/projects/{quote('acme/platform/memory', safe='')}/merge_requests"

    def add(self, branch, repository=1, title="", body=None):
        count = len(self.requests) + 1
        request = {"id": 900 + count, "iid": count, "web_url": f"{self.root}/{self.project}/-/merge_requests/{count}"}
        request |= {"state": "opened", "title": title, "description": body, "sha": self.tip(branch)}
        self.requests.append(
            request | {"source_branch": branch, "source_project_id": repository, "target_project_id": 1}
        )
        return self.requests[-1]

    def merge(self, url):
        self.close(url)
        self.request(url)["state"] = "merged"

    def follow_branch(self, request):
        if request["state"] == "opened":
            request["sha"] = self.tip(request["source_branch"])

    def listed(self, query):
        found = [one for one in self.requests[::-1] if one["source_branch"] == query["source_branch"]]
        return [one for one in found if query.get("state", "all") in ("all", one["state"])]

    def create(self, data):
        assert data["target_branch"] == "main"
        assert not re.search(r"^/", data["description"], re.M), "GitLab would run that line as a quick action"
        if any(one["source_project_id"] == 1 for one in self.listed(data | {"state": "opened"})):
            return 409, {"message": ["Another open merge request already exists for this source branch: !1"]}
        return 201, self.add(data["source_branch"], title=data["title"], body=data["description"])

    def paging(self, following):
        return [("X-Next-Page", following or "")]

    def elsewhere(self, path):
        is_project = path.startswith("/code/api/v4/projects/")
        return 404, {"message": "404 Project Not Found"} if is_project else {"error": "404 Not Found"}

    def refused(self, authorization):
        return (401, {"message": "401 Unauthorized"}) if authorization else (404, {"message": "404 Project Not Found"})

    def limited(self, seconds):
        return 429, {"message": "Retry later"}, ("Retry-After", seconds)
