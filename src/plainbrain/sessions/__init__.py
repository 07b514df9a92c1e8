"""Goals, working memory and where work stands on a branch."""
