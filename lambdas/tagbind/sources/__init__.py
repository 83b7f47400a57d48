"""One source for each kind of workload: all that tagbind knows about that AWS service.

A source reads its workloads into the common model, and describes itself: its events and their
parsers, its IAM actions, and how a person names one. The stack's rules and read permissions
(`manifest`) and the command's look-ups are made from that. To add a kind, subclass `Source` and
list it in `registry`. Only what tagbind writes to a service (hooks, task protection and invoke
permissions) also needs a controller.

Reads are eventually consistent, so what an event said of a member is kept as a *note*, and believed
over a read for ten minutes. A *final* event, such as a termination, takes effect with no read.
"""
