"""Pull requests on GitHub, Gitea and GitLab. `Host` is the interface, and `connecting` finds the right one."""
