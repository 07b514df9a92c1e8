"""Sync: the same memory on every machine, and for a team.

Start at `remotes`, which is `brain.remotes`. It hands each job to one of these:

    personal/       sync between one person's machines
    team/           sharing notes with a team
    export_file     a whole brain as one file
    search          recall from a remote

They are built on:

    merging/        merging another version into a file here, and settling a conflict
    local/          this machine's files, and what of them must not leave it
    purges          how a purge travels
    connection      reading and writing one remote
    mirror          what this machine remembers of a remote between syncs
    keys            the names under which files travel
    contract        what every remote does
    backends/       the kinds of remote: git, SQLite, PostgreSQL, Turso, Chroma and Pinecone
"""
