// One answer for a GraphQL mutation covers that mutation, and no other.
import { afterAll, expect, test } from "vitest";
import { SampleProject } from "../../../ops/sample-project.ts";

const project = new SampleProject();
afterAll(() => project.remove());

const judge = (query, more = "") => project.judge(`gh api graphql -f query='${query}' ${more}`);
const REPLY = "addDiscussionComment(input: {body: $body}) { comment { url } }";
const DELETE = 'deleteRef(input: {refId: "x"}) { clientMutationId }';

test("a rule names the mutation, whatever its arguments", async () => {
  expect(await project.allow(await judge(`mutation($body: String!) { ${REPLY} }`, "-f body=Thanks"))).toBe(true);
  const other = await judge('mutation Named { a: addDiscussionComment(input: {body: "} x {"}) { clientMutationId } }');
  expect(other.verdict.decision).toBe("allow");
  for (const [query, more] of [
    [`mutation { ${REPLY} ${DELETE} }`],
    [`mutation { addDiscussionComment: ${DELETE} }`],
    [`mutation { ${REPLY} ...More } fragment More on Mutation { ${DELETE} }`],
    [`mutation A { ${REPLY} } mutation B { ${DELETE} }`, "-f operationName=B"],
    [`mutation { ${REPLY} # (\n ${DELETE} # )\n }`],
    [`mutation { ${REPLY} }`, `-f query='mutation { ${DELETE} }'`],
    [`mutation { ${DELETE} }`, "-f 'x=(mutation addDiscussionComment)'"],
  ])
    expect((await judge(query, more)).verdict.decision, query).toBe("pending");
  expect(await project.allow(await judge(`mutation { ${DELETE} }`))).toBe(false);
});
