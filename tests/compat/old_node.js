// A node of the earlier release.
import { Node, run } from "../cluster/rig.js";

export class OldNode extends Node {}

OldNode.program = `${await run("tests/compat/build-release.sh", [])}/delayq-server`;
