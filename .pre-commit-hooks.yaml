- id: no-stubs
  name: no new stubs
  description: Fail if the staged change adds a placeholder in place of an implementation.
  entry: brain stubs --staged
  language: python
  files: '(?i)\.(py|[cm]?[jt]s|[jt]sx|go|rs)$'
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
