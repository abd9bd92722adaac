// The live tree, with subscribing and publishing beside it.
import { useSettled } from "../../api/poll";
import { Search } from "../../parts/form";
import { Page } from "../../parts/layout";
import { amend, usePlace } from "../../parts/location";
import { TopicPanel } from "./detail";
import { Live } from "./live";
import { Publish } from "./publish";
import { Tree } from "./tree";

export function Topics() {
  const { find = "", topic, watch } = usePlace().query;
  const start = useSettled(find);
  return (
    <Page title="Topics" actions={<Search label="Topics that start with" parameter="find" />}>
      <div class="split topics">
        <div class="card">
          <Tree key={start} start={start} chosen={topic} onChoose={(to) => amend({ topic: to })} />
        </div>
        <div class="stack">
          {topic !== undefined && <TopicPanel key={topic} topic={topic} />}
          <Live filter={watch} />
          <Publish chosen={topic} />
        </div>
      </div>
    </Page>
  );
}
