"""How many questions the navigator `llm` asks with 20,000 vehicles."""

import sys

import trafficsim

MOST_QUESTIONS = 2000


def main() -> None:
    summary = trafficsim.run("city", driver="rule", navigator="llm", save=False).summary
    report = summary["navigation"]
    print(f"llm: {report['route_questions']:,} distinct questions for {report['choices']:,} choices")
    print(f"Its loop took {summary['timing']['loop_s']:.1f} s, with {summary['model']['calls']:,} calls.")
    sys.exit(report["route_questions"] > MOST_QUESTIONS)


if __name__ == "__main__":
    main()
