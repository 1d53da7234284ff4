<?xml version="1.0" encoding="UTF-8"?>
<!--
  ckscope's views for Trace Compass. Import this file with "Manage XML analyses...", in the menu of
  a project's Traces folder, and open the trace.

  The states that the charts draw:

    Owners/OP                             the name of the process that the operation belongs to
    Processes/NAME/TID/CallStack/DEPTH    the name of the open span
    Processes/NAME/TID/Rows/ROW           the open span of that row's kind, as a number
    Processes/NAME/TID/Rows/UUID          nothing: its name tells the process's GPU
    Processes/marks/0/CallStack/1         the last mark, since each has a process of its own
    Bytes/NAME                            copied so far

  A span is set and cleared at its own depth, not pushed and popped, so that a lost event spoils
  one span and not all that follow. Scripts are slow, and run for no event of a single call.
-->
<tmfxml xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="xmlDefinition.xsd">

  <stateProvider id="ckscope.states" version="2">
    <head>
      <traceType id="org.eclipse.linuxtools.lttng2.ust.tracetype"/>
      <traceType id="org.eclipse.linuxtools.tmf.ui.type.ctf"/>
      <label value="ckscope"/>
    </head>

    <!--
      A time graph colours and labels only numbers: these are the definedValues below. An enum
      field matches no entry, even with forcedType, so what is mapped must be a string already.
    -->
    <mappingGroup id="numbers">
      <entry><stateValue type="string" value="lock"/><stateValue type="int" value="0"/></entry>
      <entry><stateValue type="string" value="checkpoint"/><stateValue type="int" value="1"/></entry>
      <entry><stateValue type="string" value="restore"/><stateValue type="int" value="2"/></entry>
      <entry><stateValue type="string" value="unlock"/><stateValue type="int" value="3"/></entry>
      <entry><stateValue type="string" value="suspend"/><stateValue type="int" value="4"/></entry>
      <entry><stateValue type="string" value="resume"/><stateValue type="int" value="5"/></entry>
      <entry><stateValue type="string" value="snapshot"/><stateValue type="int" value="6"/></entry>
      <entry><stateValue type="string" value="start"/><stateValue type="int" value="25"/></entry>
      <entry><stateValue type="string" value="push"/><stateValue type="int" value="26"/></entry>
      <entry><stateValue type="string" value="pull"/><stateValue type="int" value="27"/></entry>
      <entry><stateValue type="string" value="check"/><stateValue type="int" value="28"/></entry>
      <entry><stateValue type="string" value="drain"/><stateValue type="int" value="10"/></entry>
      <entry><stateValue type="string" value="allocate"/><stateValue type="int" value="11"/></entry>
      <entry><stateValue type="string" value="setup"/><stateValue type="int" value="12"/></entry>
      <entry><stateValue type="string" value="copy"/><stateValue type="int" value="13"/></entry>
      <entry><stateValue type="string" value="teardown"/><stateValue type="int" value="14"/></entry>
      <entry><stateValue type="string" value="rebuild"/><stateValue type="int" value="15"/></entry>
      <entry><stateValue type="string" value="free"/><stateValue type="int" value="16"/></entry>
      <entry><stateValue type="string" value="criu"/><stateValue type="int" value="20"/></entry>
      <entry><stateValue type="string" value="gpu"/><stateValue type="int" value="21"/></entry>
      <entry><stateValue type="string" value="ready"/><stateValue type="int" value="22"/></entry>
      <entry><stateValue type="string" value="stage"/><stateValue type="int" value="23"/></entry>
      <entry><stateValue type="string" value="host"/><stateValue type="int" value="24"/></entry>
    </mappingGroup>

    <location id="owner">
      <stateAttribute type="constant" value="Owners"/>
      <stateAttribute type="eventField" value="op"/>
    </location>
    <location id="thread">
      <stateAttribute type="constant" value="Processes"/>
      <stateAttribute type="query"><stateAttribute type="location" value="owner"/></stateAttribute>
      <stateAttribute type="eventField" value="tid"/>
    </location>
    <location id="stack">
      <stateAttribute type="location" value="thread"/>
      <stateAttribute type="constant" value="CallStack"/>
    </location>
    <location id="span">
      <stateAttribute type="location" value="stack"/>
      <stateAttribute type="eventField" value="depth"/>
    </location>
    <location id="rows">
      <stateAttribute type="location" value="thread"/>
      <stateAttribute type="constant" value="Rows"/>
    </location>
    <location id="mark">
      <stateAttribute type="constant" value="Processes"/>
      <stateAttribute type="constant" value="marks"/>
      <stateAttribute type="constant" value="0"/>
      <stateAttribute type="constant" value="CallStack"/>
      <stateAttribute type="constant" value="1"/>
    </location>

    <!-- The name keeps equal pids of other containers and hosts apart. A field that an older
         trace lacks is null. -->
    <eventHandler eventName="ckscope:process">
      <stateChange>
        <stateAttribute type="location" value="owner"/>
        <stateValue type="script" value="String((/-replay$/.test(driver) ? 'replayed: ' : '')
            + command + ' ' + pid + ' on ' + host + ', namespace ' + ns
            + (ranked == 1 ? ', rank ' + rank : '') + (labels ? ' {' + labels + '}' : ''))
            .replace(/\s+/g, ' ')">
          <stateValue id="command" type="eventField" value="command"/>
          <stateValue id="pid" type="eventField" value="pid"/>
          <stateValue id="host" type="eventField" value="host"/>
          <stateValue id="ns" type="eventField" value="pid_ns"/>
          <stateValue id="driver" type="eventField" value="driver"/>
          <stateValue id="labels" type="eventField" value="labels"/>
          <stateValue id="ranked" type="eventField" value="has_rank"/>
          <stateValue id="rank" type="eventField" value="rank"/>
        </stateValue>
      </stateChange>
    </eventHandler>

    <!-- A session that started inside an operation has missed its `process`. -->
    <eventHandler eventName="ckscope:*">
      <stateChange>
        <if>
          <condition>
            <stateAttribute type="location" value="owner"/>
            <stateValue type="null"/>
          </condition>
        </if>
        <then>
          <stateAttribute type="location" value="owner"/>
          <stateValue type="eventField" value="pid" forcedType="string"/>
        </then>
      </stateChange>
    </eventHandler>

    <!-- The caller. Its spans are named apart from the target's, or they would be summed. -->
    <eventHandler eventName="ckscope:api_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="eventField" value="function" forcedType="string"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:request_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="script" value="String('request ' + action)">
          <stateValue id="action" type="eventField" value="action"/>
        </stateValue>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="request"/>
        <stateValue type="script" value="String(action)" mappingGroup="numbers">
          <stateValue id="action" type="eventField" value="action"/>
        </stateValue>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:request_end">
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="request"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>

    <!-- The target. A phase lasts until the next one begins or the operation ends. -->
    <eventHandler eventName="ckscope:operation_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="eventField" value="action" forcedType="string"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="operation"/>
        <stateValue type="query" mappingGroup="numbers">
          <stateAttribute type="location" value="span"/>
        </stateValue>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:phase_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="eventField" value="phase" forcedType="string"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="phase"/>
        <stateValue type="query" mappingGroup="numbers">
          <stateAttribute type="location" value="span"/>
        </stateValue>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:operation_end">
      <stateChange>
        <stateAttribute type="location" value="stack"/>
        <stateAttribute type="constant" value="2"/>
        <stateValue type="null"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="operation"/>
        <stateValue type="null"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="phase"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>

    <eventHandler eventName="ckscope:gpu">
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="eventField" value="uuid"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>

    <!-- A command that acts on a whole server. A stage's colour is that of whose work it is. -->
    <eventHandler eventName="ckscope:transition_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="script" value="String('whole ' + command)">
          <stateValue id="command" type="eventField" value="command"/>
        </stateValue>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="transition"/>
        <stateValue type="script" value="String(command)" mappingGroup="numbers">
          <stateValue id="command" type="eventField" value="command"/>
        </stateValue>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:stage_begin">
      <stateChange>
        <stateAttribute type="location" value="span"/>
        <stateValue type="script" value="String('stage ' + stage)">
          <stateValue id="stage" type="eventField" value="name"/>
        </stateValue>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="stage"/>
        <stateValue type="script" mappingGroup="numbers"
                    value="String(/^(criu|host|gpu|ready)(?=_|$)|$/.exec(stage)[0] || 'stage')">
          <stateValue id="stage" type="eventField" value="name"/>
        </stateValue>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:stage_end">
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="stage"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:transition_end">
      <stateChange>
        <stateAttribute type="location" value="stack"/>
        <stateAttribute type="constant" value="2"/>
        <stateValue type="null"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="transition"/>
        <stateValue type="null"/>
      </stateChange>
      <stateChange>
        <stateAttribute type="location" value="rows"/>
        <stateAttribute type="constant" value="stage"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:mark">
      <stateChange>
        <if>
          <condition>
            <stateValue type="eventField" value="name"/>
            <stateValue type="string" value="ready"/>
          </condition>
        </if>
        <then>
          <stateAttribute type="location" value="mark"/>
          <stateValue type="null"/>
        </then>
        <else>
          <stateAttribute type="location" value="mark"/>
          <stateValue type="script" value="String('after ' + mark)">
            <stateValue id="mark" type="eventField" value="name"/>
          </stateValue>
        </else>
      </stateChange>
    </eventHandler>

    <!-- libcuda's calls, of every kind. -->
    <eventHandler eventName="ckscope:*_begin">
      <stateChange>
        <if>
          <condition>
            <stateValue type="eventField" value="depth" forcedType="int"/>
            <stateValue type="int" value="3"/>
          </condition>
        </if>
        <then>
          <stateAttribute type="location" value="span"/>
          <stateValue type="eventField" value="call" forcedType="string"/>
        </then>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:copy_end">
      <stateChange>
        <stateAttribute type="constant" value="Bytes"/>
        <stateAttribute type="query"><stateAttribute type="location" value="owner"/></stateAttribute>
        <stateValue type="eventField" value="bytes" increment="true"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="ckscope:copy_run">
      <stateChange>
        <stateAttribute type="constant" value="Bytes"/>
        <stateAttribute type="query"><stateAttribute type="location" value="owner"/></stateAttribute>
        <stateValue type="eventField" value="bytes" increment="true"/>
      </stateChange>
    </eventHandler>

    <eventHandler eventName="ckscope:*_end">
      <stateChange>
        <if>
          <condition operator="ne">
            <stateValue type="eventName"/>
            <stateValue type="string" value="ckscope:phase_end"/>
          </condition>
        </if>
        <then>
          <stateAttribute type="location" value="span"/>
          <stateValue type="null"/>
        </then>
      </stateChange>
    </eventHandler>
  </stateProvider>

  <callstack id="ckscope.flame">
    <callstackGroup name="ckscope">
      <level path="Processes/*"/>
      <level path="*"/>
      <thread level="1" type="name"/>
    </callstackGroup>
    <analysis id="ckscope.states"/>
  </callstack>

  <timeGraphView id="ckscope.phases">
    <head>
      <analysis id="ckscope.states"/>
      <label value="ckscope phases"/>
    </head>
    <definedValue name="lock" value="0" color="#6b7280"/>
    <definedValue name="checkpoint" value="1" color="#334155"/>
    <definedValue name="restore" value="2" color="#4f5d95"/>
    <definedValue name="unlock" value="3" color="#9ca3af"/>
    <definedValue name="suspend" value="4" color="#475569"/>
    <definedValue name="resume" value="5" color="#6366a8"/>
    <definedValue name="snapshot" value="6" color="#1e293b"/>
    <definedValue name="start" value="25" color="#475569"/>
    <definedValue name="push" value="26" color="#475569"/>
    <definedValue name="pull" value="27" color="#475569"/>
    <definedValue name="check" value="28" color="#475569"/>
    <definedValue name="drain" value="10" color="#b9a6e0"/>
    <definedValue name="allocate" value="11" color="#f2a93b"/>
    <definedValue name="setup" value="12" color="#a9b8c6"/>
    <definedValue name="copy" value="13" color="#5aaeeb"/>
    <definedValue name="teardown" value="14" color="#e58fb8"/>
    <definedValue name="rebuild" value="15" color="#52c4a0"/>
    <definedValue name="free" value="16" color="#e6d55a"/>
    <definedValue name="criu" value="20" color="#e9a178"/>
    <definedValue name="gpu" value="21" color="#6fc7d6"/>
    <definedValue name="ready" value="22" color="#a8d58a"/>
    <definedValue name="stage" value="23" color="#c9c2b4"/>
    <definedValue name="host" value="24" color="#c7a8e8"/>
    <entry path="Processes/*">
      <entry path="*">
        <entry path="Rows/*" displayText="true"><display type="self"/></entry>
      </entry>
    </entry>
  </timeGraphView>

  <xyView id="ckscope.bytes">
    <head>
      <analysis id="ckscope.states"/>
      <label value="ckscope bytes copied"/>
    </head>
    <entry path="Bytes/*" displayType="absolute"><display type="self"/></entry>
  </xyView>

  <!-- The latency table. A span is OP/DEPTH, with its start and its name. -->
  <pattern id="ckscope.spans" version="2">
    <head>
      <traceType id="org.eclipse.linuxtools.lttng2.ust.tracetype"/>
      <traceType id="org.eclipse.linuxtools.tmf.ui.type.ctf"/>
      <label value="ckscope spans"/>
      <viewLabelPrefix value="ckscope latency"/>
    </head>

    <location id="op">
      <stateAttribute type="constant" value="Spans"/>
      <stateAttribute type="eventField" value="op"/>
    </location>
    <location id="start">
      <stateAttribute type="location" value="op"/>
      <stateAttribute type="eventField" value="depth"/>
    </location>
    <location id="name">
      <stateAttribute type="location" value="start"/>
      <stateAttribute type="constant" value="name"/>
    </location>
    <location id="action">
      <stateAttribute type="location" value="op"/>
      <stateAttribute type="constant" value="1"/>
      <stateAttribute type="constant" value="name"/>
    </location>
    <location id="phase start">
      <stateAttribute type="location" value="op"/>
      <stateAttribute type="constant" value="phase start"/>
    </location>
    <location id="phase name">
      <stateAttribute type="location" value="op"/>
      <stateAttribute type="constant" value="phase name"/>
    </location>
    <location id="phase bytes">
      <stateAttribute type="location" value="op"/>
      <stateAttribute type="constant" value="phase bytes"/>
    </location>
    <location id="mark start"><stateAttribute type="constant" value="mark start"/></location>
    <location id="mark name"><stateAttribute type="constant" value="mark name"/></location>

    <patternHandler>
      <test id="begun">
        <if>
          <condition operator="ne">
            <stateAttribute type="location" value="start"/>
            <stateValue type="null"/>
          </condition>
        </if>
      </test>
      <test id="in_phase">
        <if>
          <condition operator="ne">
            <stateAttribute type="location" value="phase name"/>
            <stateValue type="null"/>
          </condition>
        </if>
      </test>
      <test id="in_operation">
        <if>
          <condition operator="ne">
            <stateAttribute type="location" value="action"/>
            <stateValue type="null"/>
          </condition>
        </if>
      </test>
      <test id="marks_go_on">
        <if>
          <condition>
            <stateValue type="script" value="String(last != null &amp;&amp; last != 'ready'
                &amp;&amp; mark != 'start'
                &amp;&amp; !(/^post-(dump|resume)$/.test(last) &amp;&amp; /^pre-/.test(mark)))">
              <stateValue id="last" type="query">
                <stateAttribute type="location" value="mark name"/>
              </stateValue>
              <stateValue id="mark" type="eventField" value="name"/>
            </stateValue>
            <stateValue type="string" value="true"/>
          </condition>
        </if>
      </test>

      <action id="start_span">
        <stateChange>
          <stateAttribute type="location" value="start"/>
          <stateValue type="eventField" value="TIMESTAMP"/>
        </stateChange>
      </action>
      <action id="name_function">
        <stateChange>
          <stateAttribute type="location" value="name"/>
          <stateValue type="eventField" value="function" forcedType="string"/>
        </stateChange>
      </action>
      <action id="name_request">
        <stateChange>
          <stateAttribute type="location" value="name"/>
          <stateValue type="script" value="String('request ' + action)">
            <stateValue id="action" type="eventField" value="action"/>
          </stateValue>
        </stateChange>
      </action>
      <action id="name_operation">
        <stateChange>
          <stateAttribute type="location" value="name"/>
          <stateValue type="eventField" value="action" forcedType="string"/>
        </stateChange>
      </action>
      <action id="end_span">
        <segment>
          <segType>
            <segName>
              <stateValue type="query"><stateAttribute type="location" value="name"/></stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query"><stateAttribute type="location" value="start"/></begin>
            <end type="eventField" value="TIMESTAMP"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long"><stateValue type="eventField" value="pid"/></segField>
            <segField name="result" type="long">
              <stateValue type="eventField" value="result"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <action id="start_phase">
        <stateChange>
          <stateAttribute type="location" value="phase start"/>
          <stateValue type="eventField" value="TIMESTAMP"/>
        </stateChange>
      </action>
      <action id="name_phase">
        <stateChange>
          <stateAttribute type="location" value="phase name"/>
          <stateValue type="script" value="String(action + ': ' + phase)">
            <stateValue id="action" type="query">
              <stateAttribute type="location" value="action"/>
            </stateValue>
            <stateValue id="phase" type="eventField" value="phase"/>
          </stateValue>
        </stateChange>
      </action>
      <action id="count_phase">
        <stateChange>
          <stateAttribute type="location" value="phase bytes"/>
          <stateValue type="eventField" value="bytes"/>
        </stateChange>
      </action>
      <action id="end_phase">
        <segment>
          <segType>
            <segName>
              <stateValue type="query">
                <stateAttribute type="location" value="phase name"/>
              </stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query"><stateAttribute type="location" value="phase start"/></begin>
            <end type="eventField" value="TIMESTAMP"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long"><stateValue type="eventField" value="pid"/></segField>
            <segField name="bytes" type="long">
              <stateValue type="query">
                <stateAttribute type="location" value="phase bytes"/>
              </stateValue>
            </segField>
          </segContent>
        </segment>
      </action>

      <!-- A stage is kept where a phase is: no `op` has both. -->
      <action id="name_transition">
        <stateChange>
          <stateAttribute type="location" value="name"/>
          <stateValue type="script" value="String('whole ' + command)">
            <stateValue id="command" type="eventField" value="command"/>
          </stateValue>
        </stateChange>
      </action>
      <action id="name_stage">
        <stateChange>
          <stateAttribute type="location" value="phase name"/>
          <stateValue type="script" value="String(whole + ': ' + stage)">
            <stateValue id="whole" type="query">
              <stateAttribute type="location" value="action"/>
            </stateValue>
            <stateValue id="stage" type="eventField" value="name"/>
          </stateValue>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="phase bytes"/>
          <stateValue type="long" value="0"/>
        </stateChange>
      </action>
      <action id="forget_stage">
        <stateChange>
          <stateAttribute type="location" value="phase name"/>
          <stateValue type="null"/>
        </stateChange>
      </action>
      <action id="end_transition">
        <segment>
          <segType>
            <segName>
              <stateValue type="query"><stateAttribute type="location" value="name"/></stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query"><stateAttribute type="location" value="start"/></begin>
            <end type="eventField" value="TIMESTAMP"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long">
              <stateValue type="eventField" value="target_pid"/>
            </segField>
            <segField name="status" type="string">
              <stateValue type="eventField" value="status" forcedType="string"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <action id="keep_mark">
        <stateChange>
          <stateAttribute type="location" value="mark start"/>
          <stateValue type="eventField" value="TIMESTAMP"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="mark name"/>
          <stateValue type="eventField" value="name"/>
        </stateChange>
      </action>
      <action id="join_marks">
        <segment>
          <segType>
            <segName>
              <stateValue type="script" value="String(last + ' to ' + mark)">
                <stateValue id="last" type="query">
                  <stateAttribute type="location" value="mark name"/>
                </stateValue>
                <stateValue id="mark" type="eventField" value="name"/>
              </stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query"><stateAttribute type="location" value="mark start"/></begin>
            <end type="eventField" value="TIMESTAMP"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long">
              <stateValue type="eventField" value="target_pid"/>
            </segField>
            <segField name="bytes" type="long">
              <stateValue type="eventField" value="bytes"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <action id="list_store_file">
        <segment>
          <segType>
            <segName>
              <stateValue type="script" value="String('store: ' + state)">
                <stateValue id="state" type="eventField" value="state"/>
              </stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query">
              <stateAttribute type="location" value="op"/>
              <stateAttribute type="constant" value="1"/>
            </begin>
            <end type="eventField" value="TIMESTAMP"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long"><stateValue type="eventField" value="pid"/></segField>
            <segField name="bytes" type="long">
              <stateValue type="eventField" value="bytes"/>
            </segField>
            <segField name="wait_ns" type="long">
              <stateValue type="eventField" value="wait_ns"/>
            </segField>
            <segField name="problem" type="string">
              <stateValue type="eventField" value="problem" forcedType="string"/>
            </segField>
            <segField name="path" type="string">
              <stateValue type="eventField" value="path" forcedType="string"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <!-- The first transition that fits is taken. The first phase starts with its operation. -->
      <fsm id="spans" multiple="false" initial="any">
        <state id="any">
          <transition event="ckscope:api_begin" target="any" action="start_span:name_function"/>
          <transition event="ckscope:request_begin" target="any" action="start_span:name_request"/>
          <transition event="ckscope:operation_begin" target="any"
                      action="start_span:name_operation:start_phase"/>
          <transition event="ckscope:phase_begin" cond="in_phase" target="any"
                      action="end_phase:start_phase:name_phase"/>
          <transition event="ckscope:phase_begin" cond="in_operation" target="any"
                      action="name_phase"/>
          <transition event="ckscope:phase_end" target="any" action="count_phase"/>
          <transition event="ckscope:operation_end" cond="in_phase" target="any"
                      action="end_phase:end_span"/>
          <transition event="ckscope:api_end|ckscope:request_end|ckscope:operation_end" cond="begun"
                      target="any" action="end_span"/>
          <transition event="ckscope:store" cond="in_operation" target="any"
                      action="list_store_file"/>
          <transition event="ckscope:transition_begin" target="any"
                      action="start_span:name_transition"/>
          <transition event="ckscope:stage_begin" cond="in_phase" target="any"
                      action="end_phase:start_phase:name_stage"/>
          <transition event="ckscope:stage_begin" cond="in_operation" target="any"
                      action="start_phase:name_stage"/>
          <transition event="ckscope:stage_end" cond="in_phase" target="any"
                      action="count_phase:end_phase:forget_stage"/>
          <transition event="ckscope:transition_end" cond="in_phase" target="any"
                      action="end_phase:end_transition"/>
          <transition event="ckscope:transition_end" cond="begun" target="any"
                      action="end_transition"/>
          <transition event="ckscope:mark" cond="marks_go_on" target="any"
                      action="join_marks:keep_mark"/>
          <transition event="ckscope:mark" target="any" action="keep_mark"/>
        </state>
      </fsm>
    </patternHandler>
  </pattern>
</tmfxml>
