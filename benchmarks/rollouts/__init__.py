"""Rollouts under traffic, by the sandbox's meter: `python -m benchmarks.rollouts [TABLE ...]`.

| Table       | Plays                                                           |
|-------------|-----------------------------------------------------------------|
| `held`      | good and bad ECS deployments, at several sizes                  |
| `halves`    | the same at the default deregistration delay                    |
| `many`      | 300 deployments at once                                         |
| `refreshes` | good and bad instance refreshes                                 |
| `unheld`    | the departures that tagbind cannot delay                        |

Times are simulated, and the application exits at once on its stop signal.
"""
