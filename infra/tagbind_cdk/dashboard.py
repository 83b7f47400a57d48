"""One page that answers, top to bottom: is it working, what needs me, what changed?"""

from aws_cdk import Aws, Duration
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_lambda as lambda_
from constructs import Construct

from tagbind_cdk.alarms import Alarms
from tagbind_cdk.functions import Functions
from tagbind_cdk.metrics import Metrics
from tagbind_cdk.settings import Settings
from tagbind_cdk.storage import Storage

FULL_WIDTH = 24

type Row = list[cloudwatch.IWidget]


def dashboard(
    scope: Construct, settings: Settings, storage: Storage, functions: Functions, alarms: Alarms
) -> cloudwatch.Dashboard:
    metrics = Metrics(settings)
    return cloudwatch.Dashboard(
        scope,
        "Dashboard",
        # Dashboards are global, while an installation is regional.
        dashboard_name=f"{settings.prefix}-{Aws.REGION}",
        default_interval=Duration.hours(3),
        period_override=cloudwatch.PeriodOverride.INHERIT,
        widgets=[
            *_is_it_working(metrics, storage, alarms),
            *_what_needs_me(metrics, functions.sweeper),
            *_what_changed(metrics, functions.reconciler),
        ],
    )


def _is_it_working(metrics: Metrics, storage: Storage, alarms: Alarms) -> list[Row]:
    observing = metrics.settings.has("observe").text(" (observing only: nothing is written)", "")
    minute = Duration.minutes(1)
    return [
        _heading(f"Is it working?{observing}"),
        [cloudwatch.AlarmStatusWidget(title="Alarms", alarms=alarms.all, width=FULL_WIDTH)],
        [
            _levels(
                metrics,
                "Managed",
                metrics.level("Groups", "Groups"),
                metrics.level("Targets", "Targets"),
                metrics.level("Rollouts", "Rollouts being held"),
            ),
            _graph(
                "ELB calls a minute",
                metrics.count("ElbCalls", "Calls"),
                metrics.count("ElbThrottles", "Throttled"),
            ),
            _graph(
                "Oldest message (seconds)",
                storage.events.metric_approximate_age_of_oldest_message(
                    label="Events", period=minute
                ),
                storage.work.metric_approximate_age_of_oldest_message(label="Work", period=minute),
                storage.urgent.metric_approximate_age_of_oldest_message(
                    label="Urgent", period=minute
                ),
            ),
        ],
    ]


def _what_needs_me(metrics: Metrics, sweeper: lambda_.Function) -> list[Row]:
    # Every sweep logs each open finding again, so one that is no longer logged has cleared.
    recent_ms = metrics.settings.derive(
        "sweep_minutes", "RecentMs", lambda minutes: str((minutes + 2) * 60_000)
    )
    return [
        _heading("What needs me?"),
        [
            _levels(
                metrics,
                "Open problems",
                metrics.level("FindingsNeedingPerson", "Findings that need a person"),
                metrics.level("NoHealthyGroups", "Groups with no healthy target"),
                metrics.level("FailedRollouts", "Failed rollouts"),
                width=12,
            ),
            _levels(
                metrics,
                "Longest wait (seconds)",
                metrics.level("UnconvergedSeconds", "Unfinished work"),
                metrics.level("HeldSeconds", "Held removal"),
                width=12,
            ),
        ],
        _table(
            "Open findings",
            sweeper,
            f'filter message = "finding" and toMillis(@timestamp) >= (now() * 1000 - {recent_ms})',
            # One resource can have a code several times, once for each of its groups.
            "stats latest(fix) as remedy by code, resource, finding",
            "sort code asc, resource asc",
        ),
    ]


def _what_changed(metrics: Metrics, reconciler: lambda_.Function) -> list[Row]:
    return [
        _heading("What changed?"),
        [
            _graph(
                "Changes",
                metrics.count("Registrations", "Registrations"),
                metrics.count("Removals", "Removals"),
            ),
            _graph(
                "From event to write (milliseconds)",
                metrics.read("EventToWrite", "Median", "p50", minutes=5),
                metrics.read("EventToWrite", "Slowest", "Maximum", minutes=5),
            ),
            _graph("Changes that only a sweep caught", metrics.count("CaughtBySweep", "Changes")),
        ],
        _table(
            "Recent changes",
            reconciler,
            'filter message = "change"',
            "fields @timestamp, action, `group`, target, workload, reason",
            "sort @timestamp desc",
        ),
    ]


def _heading(text: str) -> Row:
    return [cloudwatch.TextWidget(markdown=f"## {text}", width=FULL_WIDTH, height=1)]


def _levels(
    metrics: Metrics, title: str, *lines: cloudwatch.IMetric, width: int = 8
) -> cloudwatch.IWidget:
    """A graph with a point for each sweep."""
    period = Duration.seconds(metrics.settings.sweep_seconds)
    return _graph(title, *lines, width=width, period=period)


def _graph(
    title: str, *lines: cloudwatch.IMetric, width: int = 8, period: Duration | None = None
) -> cloudwatch.IWidget:
    axis = cloudwatch.YAxisProps(min=0, show_units=False)
    return cloudwatch.GraphWidget(
        title=title, left=list(lines), left_y_axis=axis, width=width, period=period
    )


def _table(title: str, function: lambda_.Function, *query: str) -> Row:
    return [
        cloudwatch.LogQueryWidget(
            title=title,
            log_group_names=[function.log_group.log_group_name],
            query_lines=[*query, "limit 200"],
            width=FULL_WIDTH,
            height=8,
        )
    ]
